// Long lists. Only one page of a list is ever in the document, so its length costs little.

import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';

/** A Pager filters items by the words typed, and cuts them into pages. */
export class Pager {
  #page = 0;

  /** text gives what an item is found by. redraw is called when the user has changed something, and filtered with each new filter. */
  constructor({ noun, text, redraw, filtered = () => {}, size = 50, filter = '' }) {
    Object.assign(this, { noun, text, redraw, filtered, size, filter });
  }

  /** Returns the items to show, and the controls that lead to the others. */
  cut(items) {
    const words = this.filter.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = words.reduce((left, word) => this.#matching(left, word), items);
    this.#page = Math.min(this.#page, Math.max(Math.ceil(matches.length / this.size) - 1, 0));
    const first = this.#page * this.size;
    const shown = matches.slice(first, first + this.size);
    return {
      shown,
      search: this.#search(),
      footer: shown.length === 0 ? this.#empty(items.length) : this.#turner(first, shown.length, matches.length),
    };
  }

  // A word that stands whole in some items finds those alone, so w1 is not w10. Any other finds all that contain it.
  #matching(items, word) {
    const whole = new RegExp(`(?<![\\w-])${word.replace(/[^\w]/g, '\\$&')}(?![\\w-])`, 'i');
    const partly = items.filter((item) => this.text(item).toLowerCase().includes(word));
    const exactly = partly.filter((item) => whole.test(this.text(item)));
    return exactly.length > 0 ? exactly : partly;
  }

  /** Turns to the page that has the item at this index of the whole list. */
  reveal(index) {
    this.filter = '';
    this.#page = Math.floor(index / this.size);
  }

  turnTo(page) {
    this.#page = page;
    this.redraw();
  }

  #search() {
    const oninput = (event) => {
      this.filter = event.target.value;
      this.filtered(this.filter);
      this.turnTo(0);
    };
    return h('input.filter', { type: 'search', placeholder: `Filter ${this.noun}`, 'aria-label': `Filter ${this.noun}`, value: this.filter, oninput });
  }

  #empty(total) {
    return h('p.empty', total > 0 ? `No ${this.noun} match.` : `No ${this.noun} yet.`);
  }

  #turner(first, shown, total) {
    const button = (label, by, disabled) => h('button', { disabled, onclick: () => this.turnTo(this.#page + by) }, label);
    return shown < total && h('footer.pager',
      h('span.quiet', `${number(first + 1)}–${number(first + shown)} of ${number(total)}`),
      button('Previous', -1, first === 0),
      button('Next', 1, first + shown === total));
  }
}

/** A column has a title and a cell, and may have a class and a key to sort by. A row has an id or a sequence number. */
export function table(columns, rows, heading = (column) => h('th', { class: column.class }, column.title)) {
  return rows.length > 0 && h('div.scroll', h('table',
    h('thead', h('tr', columns.map(heading))),
    h('tbody', rows.map((row) => h('tr', { 'data-key': row.id ?? row.sequence },
      columns.map((column) => h('td', { class: column.class, 'data-title': column.title }, column.cell(row))))))));
}

const collator = new Intl.Collator('en', { numeric: true });
const compare = (a, b) => (typeof a === 'string' ? collator.compare(a, b) : a - b);

/** A List is a page that is one table, which can be filtered, sorted and paged. */
export class List {
  #sortedBy;
  #direction = 1;

  constructor(title, options) {
    this.title = title;
    const noun = title.toLowerCase();
    // The filter is kept in the address, for Back and for a reload.
    const filtered = (filter) => history.replaceState(null, '', `#/${noun}${filter && `?${new URLSearchParams({ filter })}`}`);
    this.pager = new Pager({ noun, filtered, ...options });
  }

  view(columns, rows) {
    const key = columns.find((column) => column.title === this.#sortedBy)?.key;
    const { shown, search, footer } = this.pager.cut(key ? rows.toSorted((a, b) => this.#direction * compare(key(a), key(b))) : rows);
    return [
      h('header.title', h('h1', this.title), h('span.total', number(rows.length)), search),
      h('section.card', table(columns, shown, (column) => this.#heading(column)), footer),
    ];
  }

  #heading({ title, key, class: name }) {
    const sorted = title === this.#sortedBy;
    const onclick = () => {
      this.#direction = sorted ? -this.#direction : 1;
      this.#sortedBy = title;
      this.pager.turnTo(0);
    };
    return h('th', { class: name, 'aria-sort': sorted && (this.#direction > 0 ? 'ascending' : 'descending') },
      key ? h('button', { onclick }, title) : title);
  }
}
