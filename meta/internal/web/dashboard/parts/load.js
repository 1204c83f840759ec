// How busy workers are. Parallelism is a worker's weight, so its load is its actors for each unit of that.

import { h } from '../lib/dom.js';
import { count, largest, number, percent, word } from '../lib/format.js';
import { colorOf } from './basics.js';

export const loadOf = (worker) => worker.actors / worker.parallelism;

/** Returns a function that gives a worker's load as a fraction of the busiest one's. */
export function loadScale(workers) {
  const busiest = largest(workers, loadOf) || 1;
  return (worker) => loadOf(worker) / busiest;
}

export function loadBar(worker, scale) {
  return h('div.load',
    h('div.bar', h('div', { style: { width: percent(scale(worker)), background: colorOf(worker.id) } })),
    h('span', number(worker.actors), worker.max_actors > 0 && h('span.quiet', ` of ${number(worker.max_actors)}`)));
}

export const workerHref = (worker) => `#/workers?filter=${encodeURIComponent(worker.name)}`;

/** Draws a square for each worker, the stronger the busier. */
export function heatMap(workers) {
  const scale = loadScale(workers);
  const key = (state, load, text) => h('span', h('span.cell', { 'data-state': state, style: { '--load': percent(load) } }), text);
  return [
    h('div.heat', workers.map((worker) => h('a.cell', {
      href: workerHref(worker),
      tabindex: -1, // the list of workers is the way by keyboard
      title: `${worker.name}: ${word(worker.state)}, ${count(worker.actors, 'actor')}`,
      'data-state': word(worker.state),
      style: { '--load': percent(scale(worker)) },
    }))),
    h('div.legend', key('active', 0, 'idle'), key('active', 1, 'busiest'), key('draining', 0, 'draining'), key('lost', 0, 'lost')),
  ];
}
