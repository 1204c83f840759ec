// A job's recent past, as three small charts: its rate, its lag, and the time of its checkpoints.

import { h, svg } from '../lib/dom.js';
import { brief, duration, lag, largest, rate, size } from '../lib/format.js';
import { live } from './basics.js';

/** load is a JobLoad of the API, and checkpoints are newest first. */
export function histories(load, checkpoints, roster) {
  const over = (name) => load.history.map((point) => ({ time: Date.parse(point.time), value: point[name] }));
  const times = checkpoints.toReversed().map((c) => ({ time: Date.parse(c.committed_at), value: 1000 * parseFloat(c.duration) }));
  const [last] = checkpoints;
  return h('div.tiles.histories',
    chart('Records', load.records_per_second, over('records_per_second'), rate),
    chart('Lag', load.lag, over('lag'), (value) => lag(value, load.lag_unit)),
    chart('Checkpoint time', times.at(-1)?.value, times, brief,
      last && `${last.bytes === null ? '' : `${size(last.bytes)}, `}slowest on ${roster.name(last.slowest_worker_id)}`));
}

function chart(title, current, points, format, remark) {
  const known = points.filter((point) => point.value !== null);
  const top = largest(known, (point) => point.value);
  const span = points.at(-1)?.time - points[0]?.time;
  return h('section.card.tile.history',
    h('header', h('h2', title), h('strong', live(format(current)))),
    svg('svg', { viewBox: '0 0 1 1', preserveAspectRatio: 'none', 'aria-hidden': 'true' }, span > 0 && svg('path', { d: line(points, span, top || 1) })),
    h('p.quiet', ['not known', 'no history yet'][known.length] ?? `up to ${format(top)} in ${duration(span)}`, remark && ` · ${remark}`));
}

// The line breaks where a figure was unknown.
function line(points, span, top) {
  return points.map(({ time, value }, i) => {
    if (value === null) return '';
    const at = `${(time - points[0].time) / span} ${1 - value / top}`;
    return i > 0 && points[i - 1].value !== null ? `L${at}` : `M${at}h0`;
  }).join('');
}
