// Making and updating elements. A string is always text here: nothing parses markup.

const handlers = ['onclick', 'oninput', 'onkeydown', 'onpointermove', 'onsubmit'];

/** h('td.number', {title: 'Actors'}, 12) makes an element. Children may be nested lists, and false shows nothing. */
export const h = maker('http://www.w3.org/1999/xhtml');
/** svg is h for drawings. */
export const svg = maker('http://www.w3.org/2000/svg');

function maker(namespace) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split('.');
    const element = document.createElementNS(namespace, tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) set(element, name, value);
    element.classList.add(...classes);
    for (const child of nodes(children)) element.append(child);
    return element;
  };
}

function set(element, name, value) {
  if (handlers.includes(name)) {
    // The result is dropped: a handler that happened to return false would cancel its event.
    element[name] = (event) => void value(event);
  } else if (name === 'value') {
    element.value = value;
  } else if (name === 'style') {
    // The content policy forbids the attribute, but not the object.
    for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
  } else if (present(value)) {
    element.setAttribute(name, value);
  }
}

const present = (value) => value !== false && value !== undefined && value !== null;

// What is absent becomes an empty text, so that what follows it keeps its place when it appears.
function nodes(children) {
  return children.flat(Infinity).map((child) => (child instanceof Node ? child : new Text(present(child) ? child : '')));
}

/**
 * Makes parent's children like these by editing those it has, so that focus, selection and scrolling
 * last. A child with a data-key is matched by that, wherever it was; the others by their order.
 */
export function update(parent, ...children) {
  const focused = [];
  for (let element = document.activeElement; parent.contains(element); element = element.parentElement) focused.push(element);
  reconcile(parent, nodes(children));
  // If the focused element is gone or disabled, what held it takes the focus, and Tab goes on from there.
  const heir = focused.find((element) => element.isConnected && !element.disabled);
  if (heir && heir !== document.activeElement) {
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }
}

function reconcile(parent, wanted) {
  const had = Map.groupBy(parent.childNodes, (node) => node.dataset?.key);
  const result = wanted.map((model) => {
    const node = had.get(model.dataset?.key)?.shift();
    if (node?.nodeName !== model.nodeName) return model;
    if (node instanceof Element) edit(node, model);
    else if (node.data !== model.data) node.data = model.data;
    return node;
  });
  const kept = new Set(result);
  for (const node of [...parent.childNodes]) {
    if (!kept.has(node)) node.remove();
  }
  let next = parent.firstChild;
  for (const node of result) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function edit(element, model) {
  for (const name of element.getAttributeNames()) {
    const holdsFocus = name === 'tabindex' && element === document.activeElement;
    if (!model.hasAttribute(name) && !holdsFocus) element.removeAttribute(name);
  }
  for (const name of model.getAttributeNames()) {
    const value = model.getAttribute(name);
    if (value === element.getAttribute(name)) continue;
    if (name === 'style') element.style.cssText = value;
    else element.setAttribute(name, value);
  }
  for (const name of handlers) {
    if (element[name] !== model[name]) element[name] = model[name];
  }
  if (element instanceof HTMLInputElement && !element.matches(':focus')) element.value = model.value;
  reconcile(element, [...model.childNodes]);
}
