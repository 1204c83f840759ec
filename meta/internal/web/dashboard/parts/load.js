// How busy workers are: as measured or, where no engine measures, by their actors for each unit of parallelism.

import { getClusterLoad, listWorkers } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, largest, percent, word } from '../lib/format.js';
import { assignColors, colorOf } from './basics.js';
import { workerStates } from './states.js';

/** Returns the workers, each with its measured load, and the jobs' load by id. */
export async function readLoad(signal) {
  const [workers, load] = await Promise.all([listWorkers(signal), getClusterLoad(signal)]);
  assignColors(workers);
  return { workers: workers.map((worker) => ({ ...worker, load: load.workers.get(worker.id) ?? {} })), jobLoads: load.jobs };
}

/** A Scale compares workers by how many of their actors are at work at a time, if any of them says. */
export class Scale {
  constructor(workers) {
    this.measured = workers.some((worker) => typeof worker.load.busy_actors === 'number');
    this.busiest = largest(workers, (worker) => this.loadOf(worker) ?? 0) || 1;
  }

  /** It is null for a worker that has actors and does not say, where others do. */
  loadOf(worker) {
    if (!this.measured) return worker.actors / worker.parallelism;
    return worker.load.busy_actors ?? (worker.load.actors > 0 ? null : 0);
  }

  fractionOf(worker) {
    return this.loadOf(worker) / this.busiest;
  }

  describe(worker) {
    if (!this.measured) return '';
    return this.loadOf(worker) === null ? 'unknown' : `${this.loadOf(worker).toFixed(2)} busy`;
  }
}

export function loadBar(worker, scale) {
  return h('div.load', { title: scale.measured ? 'How many of its actors are at work at a time' : 'Its actors for each unit of parallelism: no worker reports how busy it is' },
    h('div.bar', h('div', { style: { width: percent(scale.fractionOf(worker)), background: colorOf(worker.id) } })),
    scale.measured && h('span', scale.describe(worker)));
}

const workerHref = (worker) => `#/workers?filter=${encodeURIComponent(worker.name)}`;

/** Draws a square for each worker, the stronger the busier. */
export function heatMap(workers) {
  const scale = new Scale(workers);
  const key = (state, load, text) => h('span', h('span.cell', { 'data-state': state, style: { '--load': percent(load) } }), text);
  const stateOf = (worker) => (word(worker.state) === 'active' && scale.loadOf(worker) === null ? 'unknown' : workerStates(worker)[0]);
  return [
    h('div.heat', workers.map((worker) => h('a.cell', {
      href: workerHref(worker),
      tabindex: -1, // the list of workers is the way by keyboard
      title: [`${worker.name}: ${workerStates(worker).join(', ')}`, count(worker.actors, 'actor'), scale.describe(worker)].filter(Boolean).join(', '),
      'data-state': stateOf(worker),
      style: { '--load': percent(scale.fractionOf(worker)) },
    }))),
    h('div.legend', key('active', 0, 'idle'), key('active', 1, scale.measured ? 'busiest' : 'most actors'),
      scale.measured && key('unknown', 0, 'unknown'), key('draining', 0, 'draining'), key('lost', 0, 'lost')),
  ];
}
