// All workers and their load.

import { listWorkers } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { number, word } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { badge, showRefusal, swatch } from '../parts/basics.js';
import { loadBar, loadOf, loadScale } from '../parts/load.js';
import { List } from '../parts/table.js';

const labelsOf = (worker) => Object.entries(worker.labels).map((label) => label.join('='));
const statesOf = (worker) => [word(worker.state), worker.cordoned && word(worker.state) !== 'draining' && 'cordoned'].filter(Boolean);

export function workerColumns(workers) {
  const scale = loadScale(workers);
  return [
    { title: 'Worker', cell: (w) => h('span.who', swatch(w.id), h('strong.name', { title: w.name }, w.name)), key: (w) => w.name },
    { title: 'State', cell: (w) => h('span.who', statesOf(w).map(badge)), key: (w) => statesOf(w).join() },
    { title: 'Actors', class: 'third', cell: (w) => loadBar(w, scale), key: loadOf },
    { title: 'Parallelism', class: 'number', cell: (w) => number(w.parallelism), key: (w) => w.parallelism },
    { title: 'Id', class: 'number', cell: (w) => w.id, key: (w) => w.id },
    { title: 'Address', cell: (w) => h('span.name.quiet', { title: w.address }, w.address), key: (w) => w.address },
    {
      title: 'Labels',
      class: 'wide',
      cell: (w) => [labelsOf(w).map((label) => h('code.label', { title: label }, label)), w.waiting !== '' && h('p.warn', w.waiting)],
    },
  ];
}

export function workersPage(root, signal, { filter }) {
  let workers = [];
  const draw = () => update(root, list.view(workerColumns(workers), workers));
  const text = (w) => [w.name, w.address, ...statesOf(w), ...labelsOf(w)].join(' ');
  const list = new List('Workers', { filter, text, redraw: draw });
  repeat(signal, async (wanted) => {
    workers = await listWorkers(wanted);
    draw();
  }, showRefusal(root));
}
