// The small things that every page has.

import { h, update } from '../lib/dom.js';
import { word } from '../lib/format.js';

export const badge = (state) => h('span.badge', { 'data-state': word(state) }, word(state));

export const card = (title, aside, ...body) => h('section.card', h('header', h('h2', title), aside), body);

/** A notice's tone is "bad", "warn", "good" or "plain". */
export const notice = (tone, text, hint) => h(`div.notice.${tone}`, h('p', text), hint ? h('p.quiet', hint) : false);

export const refusal = (error) => notice('bad', error.message, error.hint);

/** Returns what a page does with an error. The banner tells of the passing ones, and the page stays as it was. */
export const showRefusal = (root) => (error) => error.passing || update(root, refusal(error));

export const jobLink = ({ name }) => h('a.name', { href: `#/jobs/${encodeURIComponent(name)}`, title: name }, name);

const palette = ['#4f86f7', '#19b596', '#f2a33c', '#a678f0', '#ee6a8d', '#37b6dc', '#9bbb3c', '#e9784a'];

/** A worker has one colour everywhere. Past the palette, the golden angle keeps neighbours apart. */
export const colorOf = (id) => palette[id - 1] ?? `oklch(0.72 0.13 ${Math.round(id * 137.508) % 360})`;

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
