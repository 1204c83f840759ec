// A job's savepoints, and the button that takes one.

import { h } from '../lib/dom.js';
import { moment, number, size, word } from '../lib/format.js';
import { card } from './basics.js';
import { actionButton } from './confirm.js';
import { table } from './table.js';

const mostShown = 20;

const columns = [
  { title: 'Name', cell: (s) => h('strong.name', s.name) },
  { title: 'Taken', cell: (s) => h('time', { datetime: s.created_at, title: s.created_at }, moment(s.created_at)) },
  { title: 'Epoch', class: 'number', cell: (s) => s.epoch },
  { title: 'State size', class: 'number', cell: (s) => size(s.state_bytes && Number(s.state_bytes)) },
  { title: 'Jobs', class: 'wide', cell: (s) => s.jobs.join(', ') },
];

/** savepoints are oldest first, and are shown newest first. */
export function savepointCard(job, savepoints, signal) {
  const take = word(job.state) !== 'creating' && actionButton(signal, {
    label: 'Save',
    subject: job.name,
    effect: 'A checkpoint of it, and of every job that it reads or that reads it, is kept under this name until it is deleted.',
    path: `jobs/${job.id}/savepoints`,
    field: { name: 'name', label: 'Name', hint: 'A name, such as before-upgrade' },
  });
  const rows = savepoints.slice(-mostShown).reverse().map((savepoint) => ({ ...savepoint, id: savepoint.name }));
  const rest = savepoints.length - rows.length;
  return card(['Savepoints ', rows.length === 0 && h('span.quiet', 'none yet')], take,
    table(columns, rows),
    rest > 0 && h('footer.pager.quiet', `and ${number(rest)} older: see metad savepoint list`));
}
