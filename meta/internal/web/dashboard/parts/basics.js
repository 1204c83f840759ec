// The small things that every page has.

import { h, update } from '../lib/dom.js';
import { word } from '../lib/format.js';

export const badge = (state) => h('span.badge', { 'data-state': word(state) }, word(state));

export const card = (title, aside, ...body) => h('section.card', h('header', h('h2', title), aside), body);

/** A notice's tone is "bad", "warn", "good" or "plain". */
export const notice = (tone, text, hint) => h(`div.notice.${tone}`, h('p', text), hint ? h('p.quiet', hint) : false);

export const refusal = (error) => notice('bad', error.message, error.hint);

export const unanswered = () => notice('warn', 'The daemon has not answered, so the change is being sent again.', 'It will be made once at most.');

/** Marks a figure that is only true now. While the daemon does not answer, it is shown as unknown. */
export const live = (text) => [h('span.live', text), h('span.not-live', 'unknown')];

/** Returns what a page does with an error. The banner tells of the passing ones, and the page stays as it was. */
export const showRefusal = (root) => (error) => error.passing || update(root, refusal(error));

export const jobLink = ({ name }) => h('a.name', { href: `#/jobs/${encodeURIComponent(name)}`, title: name }, name);

// They differ in lightness as well as in hue, and dark text can be read on each.
const palette = [
  '#4f86f7', '#19b596', '#f2a33c', '#a678f0', '#ee6a8d', '#8fe0f5', '#9bbb3c', '#b5734a',
  '#f5e35c', '#f9c0e4', '#8a94a6', '#b6f0b0', '#e14bd6', '#f5452f', '#2f8f3e', '#bdb8ff',
];
let colors = new Map();

/** Gives each worker the colour of its id or, if another has that, the next that is free. Past the palette they repeat. */
export function assignColors(workers) {
  const taken = new Set();
  colors = new Map(workers.map(({ id }) => {
    if (taken.size === palette.length) taken.clear();
    let index = (id - 1) % palette.length;
    while (taken.has(index)) index = (index + 1) % palette.length;
    taken.add(index);
    return [id, palette[index]];
  }));
}

export const colorOf = (id) => colors.get(id) ?? palette[(id - 1) % palette.length];

export const swatch = (id) => h('span.swatch', { style: { background: colorOf(id) } });

/** The workers by id. A finished job may name one that has since been removed. */
export class Roster extends Map {
  constructor(workers = []) {
    super(workers.map((worker) => [worker.id, worker]));
  }

  name(id) {
    return this.get(id)?.name ?? `worker ${id}`;
  }
}
