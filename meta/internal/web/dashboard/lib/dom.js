// Making and updating elements. A string is always text here: nothing parses markup.

const handlers = ['onclick', 'oninput', 'onkeydown', 'onpointermove'];

/** h('td.number', {title: 'Actors'}, 12) makes an element. Children may be nested lists, and false is left out. */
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
  if (handlers.includes(name) || name === 'value') {
    element[name] = value;
  } else if (name === 'style') {
    // The content policy forbids the attribute, but not the object.
    for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
  } else if (present(value)) {
    element.setAttribute(name, value);
  }
}

const present = (value) => value !== false && value !== undefined && value !== null;

function nodes(children) {
  return children.flat(Infinity).filter(present).map((child) => (child instanceof Node ? child : new Text(child)));
}

/** Makes parent's children like these by editing those it has, so that focus, selection and scrolling last. */
export function update(parent, ...children) {
  const had = [...parent.childNodes];
  const wanted = nodes(children);
  wanted.forEach((node, i) => {
    if (!had[i]) parent.append(node);
    else if (had[i].nodeName !== node.nodeName) had[i].replaceWith(node);
    else if (node instanceof Element) edit(had[i], node);
    else if (had[i].data !== node.data) had[i].data = node.data;
  });
  for (const extra of had.slice(wanted.length)) extra.remove();
}

function edit(element, model) {
  for (const name of element.getAttributeNames()) {
    if (!model.hasAttribute(name)) element.removeAttribute(name);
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
  update(element, [...model.childNodes]);
}
