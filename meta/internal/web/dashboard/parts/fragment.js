// What is known of one fragment's load: in a line, by vnode, and by actor.

import { h, svg } from '../lib/dom.js';
import { count, lag, largest, number, rate, share, size } from '../lib/format.js';
import { notice, swatch } from './basics.js';
import { table } from './table.js';

// A histogram has a bar for each vnode up to this many. Past that, a bar is the highest of several.
const mostBars = 512;
const mostActors = 50;
const mostRanges = 12;

/** Returns a fragment's figures as phrases, leaving out those that are unknown. */
export function figures(load) {
  const phrase = (figure, text) => figure !== null && text;
  return [
    phrase(load.busy, `busy ${share(load.busy)}`),
    load.actors.length > 1 && phrase(load.max_busy, `busiest ${share(load.max_busy)}`),
    phrase(load.blocked, `blocked ${share(load.blocked)}`),
    phrase(load.skew, `skew ${load.skew?.toFixed(2)}`),
    phrase(load.state_bytes, `state ${size(load.state_bytes)}`),
    phrase(load.lag, `lag ${lag(load.lag, load.lag_unit)}`),
  ].filter(Boolean);
}

/** Returns notices that name a job's bottlenecks, and the vnodes that dominate them. */
export function findings(load, roster) {
  return load.bottlenecks.map((full) => {
    const [job, name] = full.split('/');
    const fragment = job === load.name && [...load.fragments.values()].find((f) => f.name === name);
    if (!fragment) return notice('warn', ['The bottleneck is ', h('a', { href: `#/jobs/${encodeURIComponent(job)}` }, full), ', which reads this job.']);
    const [hot] = fragment.hot_vnodes;
    return notice('warn', ['The bottleneck is ', h('strong', name), `: its busiest actor is at work ${share(fragment.max_busy)} of the time.`],
      hot?.dominant && `Vnode ${hot.vnode}, on ${roster.name(hot.worker_id)}, has ${share(hot.share)} of its load. More actors cannot share one vnode.`);
  });
}

/** Draws the load and the state of each vnode, to stand above the fragment's strip. */
export function histograms(load, vnodeCount) {
  const [hot] = load.hot_vnodes;
  return [
    histogram('load', byVnode(load, 'vnode_loads', vnodeCount), () => hot && `hottest: vnode ${hot.vnode}, ${(100 * hot.share).toFixed(1)}%${hot.dominant ? ', dominant' : ''}`),
    histogram('state', byVnode(load, 'vnode_state_bytes', vnodeCount), (top) => `largest: ${size(top)}`),
  ];
}

/** Returns one figure of every vnode, or undefined unless all the actors give it. */
function byVnode({ actors }, field, vnodeCount) {
  if (actors.some((actor) => actor[field].length === 0)) return undefined;
  const values = new Float32Array(vnodeCount);
  for (const actor of actors) {
    let i = 0;
    for (const { first, last } of actor.vnodes) {
      for (let vnode = first; vnode <= last; vnode++) values[vnode] = actor[field][i++];
    }
  }
  return values;
}

function histogram(name, values, caption) {
  if (!values) return false;
  const top = largest(values, (value) => value);
  const width = Math.ceil(values.length / mostBars);
  let d = '';
  for (let first = 0; first < values.length; first += width) {
    const height = largest(values.subarray(first, first + width), (value) => value) / top;
    if (height > 0) d += `M${first} 1V${(1 - Math.max(height, 0.03)).toFixed(3)}h${width}V1z`;
  }
  return h('figure.histogram', { 'data-of': name },
    h('figcaption', h('span', `${name} by vnode`), h('span', caption(top))),
    svg('svg', { viewBox: `0 0 ${values.length} 1`, preserveAspectRatio: 'none', 'aria-hidden': 'true' }, svg('path', { d })));
}

/** Lists a fragment's actors, the busiest first, with their vnodes as text. */
export function actorTable(fragment, load, roster) {
  const loads = new Map(load?.actors.map((actor) => [actor.id, actor]));
  const actors = fragment.actors.map((actor) => ({ ...actor, load: loads.get(actor.id) ?? {} }))
    .sort((a, b) => (b.load.busy ?? -1) - (a.load.busy ?? -1));
  const figure = (title, cell) => ({ title, class: 'number', cell: (actor) => cell(actor.load) });
  return h('div.actors',
    table([
      { title: 'Actor', cell: (actor) => actor.id },
      { title: 'Worker', cell: (actor) => h('span.who', swatch(actor.worker_id), h('span.name', roster.name(actor.worker_id))) },
      figure('Busy', (l) => share(l.busy)),
      figure('Blocked', (l) => share(l.blocked)),
      figure('In', (l) => rate(l.records_in_per_second)),
      figure('Out', (l) => rate(l.records_out_per_second)),
      fragment.source ? figure('Lag', (l) => lag(l.lag, load?.lag_unit)) : figure('State', (l) => size(l.state_bytes)),
      { title: 'Vnodes', class: 'wide', cell: (actor) => ranges(actor.vnodes) },
    ], actors.slice(0, mostActors)),
    actors.length > mostActors && h('p.quiet', `and ${count(actors.length - mostActors, 'actor')} more: see metad top with --actors`));
}

function ranges(vnodes) {
  const listed = vnodes.slice(0, mostRanges).map(({ first, last }) => (first === last ? first : `${first}–${last}`)).join(', ');
  return vnodes.length > mostRanges ? `${listed} and ${number(vnodes.length - mostRanges)} more runs` : listed;
}
