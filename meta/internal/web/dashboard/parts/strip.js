// A fragment's vnodes as a strip, from the first to the last, coloured by worker.

import { h, svg } from '../lib/dom.js';
import { number, percent } from '../lib/format.js';
import { colorOf, swatch } from './basics.js';

// With more runs than this, lines between them would hide the colours.
const mostDividers = 160;
const mostInLegend = 16;

/** A Mapping says who owns each of a fragment's vnodes, and which of them moved last. */
export class Mapping {
  constructor(fragment, vnodeCount, previous) {
    this.runs = fragment.actors.flatMap((actor) => actor.vnodes.map((range) => ({ ...range, actor })));
    this.workers = new Uint32Array(vnodeCount);
    /** The count of actors and of vnodes, by worker id. */
    this.shares = new Map();
    for (const actor of fragment.actors.toSorted((a, b) => a.worker_id - b.worker_id)) {
      const share = this.shares.get(actor.worker_id) ?? { actors: 0, vnodes: 0 };
      share.actors++;
      for (const { first, last } of actor.vnodes) {
        share.vnodes += last - first + 1;
        this.workers.fill(actor.worker_id, first, last + 1);
      }
      this.shares.set(actor.worker_id, share);
    }
    const moved = previous ? differences(previous.workers, this.workers) : [];
    this.moved = moved.length > 0 ? moved : previous?.moved ?? [];
  }

  actorsOn(worker) {
    return this.shares.get(worker)?.actors ?? 0;
  }

  /** Whether the same actors have the same vnodes, on the same workers. */
  equals(other) {
    const same = (a, b) => a.first === b.first && a.last === b.last && a.actor.id === b.actor.id && a.actor.worker_id === b.actor.worker_id;
    return this.runs.length === other.runs.length && this.runs.every((run, i) => same(run, other.runs[i]));
  }
}

function differences(before, after) {
  const ranges = [];
  after.forEach((worker, vnode) => {
    if (worker === before[vnode]) return;
    if (ranges.at(-1)?.last === vnode - 1) ranges.at(-1).last = vnode;
    else ranges.push({ first: vnode, last: vnode });
  });
  return ranges;
}

const boxes = (ranges) => ranges.map(({ first, last }) => `M${first} 0H${last + 1}V1H${first}z`).join('');

/** above is drawn over the strip, to the same scale. */
export function strip(mapping, roster, above) {
  const vnodes = mapping.workers.length;
  const canvas = { viewBox: `0 0 ${vnodes} 1`, preserveAspectRatio: 'none' };
  const byWorker = Map.groupBy(mapping.runs, (run) => run.actor.worker_id);
  const onpointermove = ({ currentTarget, clientX }) => {
    const { left, width } = currentTarget.getBoundingClientRect();
    const vnode = Math.floor(((clientX - left) / width) * vnodes);
    const actor = mapping.runs.find((run) => run.first <= vnode && vnode <= run.last)?.actor;
    if (actor) currentTarget.title = `vnode ${vnode}: actor ${actor.id} on ${roster.name(actor.worker_id)}`;
  };
  return h('div.strip', { onpointermove },
    above,
    svg('svg.owners', { ...canvas, role: 'img', 'aria-label': `${vnodes} vnodes on ${byWorker.size} workers` },
      [...byWorker].map(([id, runs]) => svg('path', { d: boxes(runs), fill: colorOf(id), 'data-worker': roster.name(id) })),
      mapping.runs.length <= mostDividers && svg('path.dividers', { d: mapping.runs.map(({ first }) => `M${first} 0V1`).join('') })),
    svg('svg.moved', canvas, svg('path', { d: boxes(mapping.moved) })),
    axis(vnodes));
}

function axis(vnodes) {
  const ticks = new Set([0, 1, 2, 3].map((quarter) => Math.floor((quarter * vnodes) / 4)));
  return h('div.axis', { 'aria-hidden': 'true' },
    [...ticks].map((vnode) => h('span', { style: { left: percent(vnode / vnodes) } }, vnode)),
    !ticks.has(vnodes - 1) && h('span.last', vnodes - 1));
}

export function legend(mappings, roster) {
  const ids = [...new Set(mappings.flatMap((mapping) => [...mapping.shares.keys()]))].sort((a, b) => a - b);
  return h('div.legend',
    ids.slice(0, mostInLegend).map((id) => h('span', swatch(id), h('span.name', roster.name(id)))),
    ids.length > mostInLegend && h('span', `and ${number(ids.length - mostInLegend)} more`),
    mappings.some((mapping) => mapping.moved.length > 0) && h('span', h('span.swatch.moved'), 'moved last'));
}
