// A job's graph: its fragments, its edges, and a frame around each no_shuffle group.

import { h, svg } from '../lib/dom.js';
import { clip, count, largest, number, sum, word } from '../lib/format.js';
import { arrange } from './arrange.js';
import { colorOf } from './basics.js';

const box = { width: 168, height: 66 };
const pitch = { x: 268, y: 122 };
const margin = { x: 16, y: 36 };
const mostNodes = 300;
const mostEdges = 1500;
const mostShares = 24;

const xOf = (column) => margin.x + column * pitch.x;
const yOf = (row) => margin.y + row * pitch.y;

export function graph(job, { mappings, selected, select }) {
  if (job.fragments.length > mostNodes || job.edges.length > mostEdges) {
    return h('p.empty', `${count(job.fragments.length, 'fragment')} and ${count(job.edges.length, 'edge')} are too many to draw. The fragments are listed below.`);
  }
  const { nodes, edges, groups } = arrange(job);
  const width = xOf(largest(nodes, (node) => node.column)) + box.width + margin.x;
  const height = yOf(largest(nodes, (node) => node.row)) + box.height + 20;
  // It may shrink by a quarter to fit. Past that, it scrolls.
  return h('div.graph', svg('svg', { viewBox: `0 0 ${width} ${height}`, width, style: { 'min-width': `${0.75 * width}px` } },
    groups.filter((group) => group.members.length > 1).map(frame),
    edges.map(arrow),
    nodes.map((node) => (node.fragment
      ? ownNode(node, mappings.get(node.fragment.id), node.fragment.id === selected, select)
      : foreignNode(node)))));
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
    word(type) !== 'no_shuffle' && svg('text', { x: x1 + gap / 2 + 4, y: labelY - 7 }, word(type)));
}

function plate({ name, column, row }, title, detail) {
  return svg('g', { transform: `translate(${xOf(column)} ${yOf(row)})` },
    svg('title', name),
    svg('rect.plate', { ...box, rx: 9 }),
    svg('text.title', { x: 12, y: 23 }, clip(title, 18)),
    svg('text.detail', { x: 12, y: 41 }, detail));
}

function ownNode(node, mapping, selected, select) {
  const { fragment } = node;
  const onclick = () => select(fragment);
  const onkeydown = (event) => event.key === 'Enter' && onclick();
  const size = fragment.distribution === 'DISTRIBUTION_SINGLE' ? 'single' : count(fragment.actors.length, 'actor');
  return svg('g.node', { role: 'button', tabindex: 0, 'aria-pressed': String(selected), onclick, onkeydown },
    plate(node, node.name, [clip(fragment.operator, 12), size].filter(Boolean).join(' · ')),
    shareBar(xOf(node.column) + 12, yOf(node.row) + 50, [...mapping.shares]));
}

function foreignNode(node) {
  const [job, name] = node.name.split('/');
  return svg('a.node.foreign', { href: `#/jobs/${encodeURIComponent(job)}` }, plate(node, name ?? '?', `in ${clip(job, 20)}`));
}

function shareBar(x, y, shares) {
  if (shares.length > mostShares) return svg('text.detail', { x, y: y + 7 }, `on ${number(shares.length)} workers`);
  const unit = (box.width - 22) / sum(shares, ([, share]) => share.vnodes);
  let end = x;
  return shares.map(([id, { vnodes }]) => {
    const start = end;
    end += vnodes * unit;
    return svg('rect', { x: start, y, width: Math.max(end - start - 2, 0.5), height: 5, rx: 2, fill: colorOf(id) });
  });
}
