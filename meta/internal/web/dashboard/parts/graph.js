// A job's graph: its fragments coloured by load, its edges with their rates, and a frame around each no_shuffle group.

import { h, svg } from '../lib/dom.js';
import { clip, clipApart, count, largest, number, percent, rate, share, sum, word } from '../lib/format.js';
import { arrange } from './arrange.js';
import { colorOf } from './basics.js';

const box = { width: 188, height: 84 };
const pitch = { x: 288, y: 140 };
const margin = { x: 16, y: 36 };
const mostNodes = 300;
const mostEdges = 1500;
const mostShares = 24;
const longestTitle = 20;

const xOf = (column) => margin.x + column * pitch.x;
const yOf = (row) => margin.y + row * pitch.y;

/** loads has the FragmentLoad of each fragment, by id, once they have been read. */
export function graph(job, { mappings, loads, selected, select }) {
  if (job.fragments.length > mostNodes || job.edges.length > mostEdges) {
    return h('p.empty', `${count(job.fragments.length, 'fragment')} and ${count(job.edges.length, 'edge')} are too many to draw. The fragments are listed below.`);
  }
  const { nodes, edges, groups } = arrange(job);
  const width = xOf(largest(nodes, (node) => node.column)) + box.width + margin.x;
  const height = yOf(largest(nodes, (node) => node.row)) + box.height + 20;
  const names = nodes.map((node) => node.name);
  for (const node of nodes) Object.assign(node, { title: clipApart(node.name, names, longestTitle), load: loads?.get(node.fragment?.id) });
  // It may shrink by a quarter to fit. Past that, it scrolls.
  const drawing = h('div.graph', svg('svg', { viewBox: `0 0 ${width} ${height}`, width, style: { 'min-width': `${0.75 * width}px` } },
    groups.filter((group) => group.members.length > 1).map(frame),
    edges.map(arrow),
    nodes.map((node) => (node.fragment
      ? ownNode(node, mappings.get(node.fragment.id), node.fragment.id === selected, select)
      : foreignNode(node)))));
  const key = (name, text) => h('span', h(`span.swatch.${name}`), text);
  const measured = nodes.some((node) => typeof node.load?.busy === 'number');
  return [drawing, measured && h('div.legend.tones', key('busy', 'busy: its busiest actor is at work'), key('blocked', 'blocked: it waits for room in its output'))];
}

function frame({ left, right, top, height }) {
  const [x, y] = [xOf(left) - 12, yOf(top) - 28];
  return svg('g.group',
    svg('rect', { x, y, width: xOf(right) + box.width + 12 - x, height: yOf(top + height - 1) + box.height + 12 - y, rx: 14 }),
    svg('text', { x: x + 14, y: y + 18 }, 'no_shuffle group'));
}

function arrow({ from, to, type }) {
  const [x1, y1] = [xOf(from.column) + box.width, yOf(from.row) + box.height / 2];
  const [x2, y2] = [xOf(to.column) - 8, yOf(to.row) + box.height / 2];
  const gap = pitch.x - box.width - 8;
  const bend = (x, ya, yb) => `C${x + gap / 2} ${ya} ${x + gap / 2} ${yb} ${x + gap} ${yb}`;
  let [d, labelY] = [bend(x1, y1, y2), (y1 + y2) / 2];
  if (to.column > from.column + 1) {
    // A long edge keeps to the lane between two rows, clear of the nodes that it passes.
    const lane = yOf(to.row) + box.height + 19;
    [d, labelY] = [`${bend(x1, y1, lane)}H${x2 - gap}${bend(x2 - gap, lane, y2)}`, (y1 + lane) / 2];
  }
  return svg('g.edge', { 'data-type': word(type) },
    svg('path.line', { d: `M${x1} ${y1}${d}` }),
    svg('path.head', { d: `M${x2} ${y2 - 4.5}l8 4.5l-8 4.5z` }),
    word(type) !== 'no_shuffle' && svg('text', { x: x1 + gap / 2 + 4, y: labelY - 7 }, word(type)),
    typeof from.load?.records_out_per_second === 'number' && svg('text.rate', { x: x1 + gap / 2 + 4, y: labelY + 16 }, rate(from.load.records_out_per_second)));
}

function plate({ name, column, row }, title, detail) {
  return svg('g', { transform: `translate(${xOf(column)} ${yOf(row)})` },
    svg('title', name),
    svg('rect.plate', { ...box, rx: 9 }),
    svg('text.title', { x: 12, y: 23 }, title),
    svg('text.detail', { x: 12, y: 41 }, detail));
}

function ownNode(node, mapping, selected, select) {
  const { fragment, load } = node;
  const onclick = () => select(fragment);
  const onkeydown = (event) => {
    if (event.key !== 'Enter' && event.key !== ' ') return;
    event.preventDefault();
    onclick();
  };
  const size = fragment.distribution === 'DISTRIBUTION_SINGLE' ? 'single' : count(fragment.actors.length, 'actor');
  const [x, y] = [xOf(node.column), yOf(node.row)];
  const style = { '--busy': percent(load?.max_busy ?? 0), '--blocked': percent(load?.blocked ?? 0) };
  return svg('g.node', { 'data-key': fragment.id, role: 'button', tabindex: 0, 'aria-pressed': String(selected), style, onclick, onkeydown },
    plate(node, node.title, [clip(fragment.operator, 12), size].filter(Boolean).join(' · ')),
    typeof load?.busy === 'number' && svg('text.times', { x: x + 12, y: y + 58 }, `busy ${share(load.max_busy)} · blocked ${share(load.blocked)}`),
    load?.bottleneck && svg('g.bottleneck', { transform: `translate(${x + box.width - 84} ${y - 9})` },
      svg('rect', { width: 76, height: 17, rx: 8.5 }), svg('text', { x: 38, y: 12.5 }, 'bottleneck')),
    shareBar(x + 12, y + 68, [...mapping.shares]));
}

function foreignNode(node) {
  const [job, name] = node.name.split('/');
  return svg('a.node.foreign', { href: `#/jobs/${encodeURIComponent(job)}` }, plate(node, clip(name ?? '?', longestTitle), `in ${clip(job, 20)}`));
}

function shareBar(x, y, shares) {
  if (shares.length > mostShares) return svg('text.detail', { x, y: y + 7 }, `on ${number(shares.length)} workers`);
  const unit = (box.width - 22) / sum(shares, ([, { vnodes }]) => vnodes);
  let end = x;
  return shares.map(([id, { vnodes }]) => {
    const start = end;
    end += vnodes * unit;
    return svg('rect', { x: start, y, width: Math.max(end - start - 2, 0.5), height: 5, rx: 2, fill: colorOf(id) });
  });
}
