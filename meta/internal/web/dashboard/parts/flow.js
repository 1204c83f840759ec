// A dry run as a picture: each worker's vnodes before and after, and ribbons for those that stay and move.

import { h, svg } from '../lib/dom.js';
import { count, number, percent, sum } from '../lib/format.js';
import { colorOf } from './basics.js';

const mostLabels = 8;

/** change is a FragmentChange of the API. */
export function flow(change, roster) {
  const { workers, omitted_workers: hidden } = change;
  const total = sum(workers, (w) => w.vnodes_before);
  const ribbons = ribbonsOf(workers, change.moves, total);
  const moving = ribbons.filter((ribbon) => ribbon.from !== ribbon.to);
  return h('div.flow',
    h('span.side', 'before'),
    bar('before', workers, total, roster),
    h('div.ribbons',
      svg('svg', { viewBox: '0 0 1 1', preserveAspectRatio: 'none' },
        ribbons.filter((ribbon) => ribbon.from === ribbon.to).map((ribbon) => svg('path.stays', { d: outline(ribbon), fill: colorOf(ribbon.from) })),
        moving.map((ribbon) => move(ribbon, roster))),
      moving.length <= mostLabels && moving.map(({ top, bottom, width, vnodes }) =>
        h('span', { style: { left: percent((top + bottom + width) / 2) } }, number(vnodes)))),
    h('span.side', 'after'),
    bar('after', workers, total, roster),
    hidden > 0 && h('p.quiet', `Not drawn: ${count(hidden, 'worker')} with no change.`));
}

function bar(when, workers, total, roster) {
  return h(`div.shares.${when}`, workers.filter((w) => w[`vnodes_${when}`] > 0).map((w) => {
    const [name, vnodes, actors] = [roster.name(w.worker_id), w[`vnodes_${when}`], w[`actors_${when}`]];
    return h('div', {
      title: `${name}: ${count(vnodes, 'vnode')}, ${count(actors, 'actor')}`,
      style: { width: percent(vnodes / total), background: colorOf(w.worker_id) },
    }, h('strong', name), ' ', h('span', number(vnodes)));
  }));
}

// Ribbons leave the upper bar and reach the lower one in the order of the workers, so few of them cross.
function ribbonsOf(workers, moves, total) {
  const leaving = Map.groupBy(moves, (m) => m.from_worker_id);
  const ribbons = workers.flatMap(({ worker_id: from, vnodes_before: held }) => {
    const gone = (leaving.get(from) ?? []).map((m) => ({ from, to: m.to_worker_id, vnodes: m.vnodes }));
    return [...gone, { from, to: from, vnodes: held - sum(gone, (ribbon) => ribbon.vnodes) }];
  }).filter((ribbon) => ribbon.vnodes > 0);
  for (const [edge, near, far] of [['top', 'from', 'to'], ['bottom', 'to', 'from']]) {
    let offset = 0;
    for (const ribbon of ribbons.sort((a, b) => a[near] - b[near] || a[far] - b[far])) {
      ribbon.width = ribbon.vnodes / total;
      ribbon[edge] = offset;
      offset += ribbon.width;
    }
  }
  return ribbons;
}

// A ribbon that moves fades from the colour of one worker into the other's.
function move(ribbon, roster) {
  const { from, to, vnodes } = ribbon;
  const id = `move-${from}-${to}`;
  const stop = (offset, worker) => svg('stop', { offset, 'stop-color': colorOf(worker) });
  return [
    svg('linearGradient', { id, x2: 0, y2: 1 }, stop(0.2, from), stop(0.8, to)),
    svg('path.moves', { d: outline(ribbon), fill: `url(#${id})` },
      svg('title', `${count(vnodes, 'vnode')} from ${roster.name(from)} to ${roster.name(to)}`)),
  ];
}

function outline({ top, bottom, width }) {
  const down = `M${top} 0C${top} .5 ${bottom} .5 ${bottom} 1`;
  const up = `H${bottom + width}C${bottom + width} .5 ${top + width} .5 ${top + width} 0z`;
  return down + up;
}
