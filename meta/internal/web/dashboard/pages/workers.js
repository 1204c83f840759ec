// All workers and their load.

import { h, update } from '../lib/dom.js';
import { number, rate, size } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { workerActions } from '../parts/action.js';
import { badge, showRefusal, swatch } from '../parts/basics.js';
import { Scale, loadBar, readLoad } from '../parts/load.js';
import { workerRemarks, workerStates } from '../parts/states.js';
import { List } from '../parts/table.js';

const labelsOf = (worker) => Object.entries(worker.labels).map((label) => label.join('='));

const figure = (title, field, format) => ({ title, class: 'number', cell: ({ load }) => format(load[field]), key: ({ load }) => load[field] ?? -1 });

export function workerColumns(workers, signal) {
  const scale = new Scale(workers);
  return [
    { title: 'Worker', cell: (w) => h('span.who', swatch(w.id), h('strong.name', w.name)), key: (w) => w.name },
    { title: 'State', cell: (w) => h('span.who', workerStates(w).map(badge)), key: (w) => workerStates(w).join() },
    { title: 'Load', class: 'third', cell: (w) => loadBar(w, scale), key: (w) => scale.loadOf(w) ?? -1 },
    { title: 'Actors', class: 'number', cell: (w) => [number(w.actors), w.max_actors > 0 && h('span.quiet', ` of ${number(w.max_actors)}`)], key: (w) => w.actors },
    { title: 'Parallelism', class: 'number', cell: (w) => number(w.parallelism), key: (w) => w.parallelism },
    figure('Records', 'records_in_per_second', rate),
    figure('State size', 'state_bytes', size),
    { title: 'Id', class: 'number', cell: (w) => w.id, key: (w) => w.id },
    { title: 'Address', cell: (w) => w.address !== '' && h('span.name.quiet', w.address), key: (w) => w.address },
    {
      title: 'Labels',
      class: 'wide',
      cell: (w) => [labelsOf(w).map((label) => h('code.label', { title: label }, label)), workerRemarks(w).map((remark) => h('p.warn', remark))],
    },
    { title: 'Actions', class: 'buttons', cell: (w) => workerActions(w, signal) },
  ];
}

export function workersPage(root, signal, { filter }) {
  let workers = [];
  const draw = () => update(root, list.view(workerColumns(workers, signal), workers));
  const text = (w) => [w.name, w.address, ...workerStates(w), ...labelsOf(w)].join(' ');
  const list = new List('Workers', { filter, text, redraw: draw });
  repeat(signal, async (wanted) => {
    ({ workers } = await readLoad(wanted));
    draw();
  }, showRefusal(root));
}
