// The cluster at a glance.

import { getStatus, listWorkers } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { bytes, number, word } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { card, showRefusal } from '../parts/basics.js';
import { heatMap } from '../parts/load.js';
import { table } from '../parts/table.js';
import { eventColumns, readEvents } from './events.js';
import { jobColumns, readJobs } from './jobs.js';
import { workerColumns } from './workers.js';

const mostRows = 8;

export function overviewPage(root, signal) {
  let events = [];
  repeat(signal, async (wanted) => {
    const [status, workers, jobs, latest] = await Promise.all([getStatus(wanted), listWorkers(wanted), readJobs(wanted), readEvents(events, wanted)]);
    events = latest;
    update(root, overview(status, workers, jobs, events));
  }, showRefusal(root));
}

function overview(status, workers, jobs, events) {
  const all = (name) => h('a', { href: `#/${name}` }, `All ${name}`);
  const firstOf = (columns, rows) => table(columns, rows.slice(0, mostRows));
  const none = (text, command) => h('p.empty', text, h('code', command));
  return [
    h('div.tiles',
      tile('Workers', number(workers.length), byState('workers', workers)),
      tile('Jobs', number(jobs.length), byState('jobs', jobs)),
      tile('Actors', number(status.actors), 'in unfinished jobs'),
      tile('Store', bytes(status.store_bytes), `of ${bytes(status.store_quota_bytes)}`)),
    h('div.halves',
      card('Load', all('workers'), workers.length > mostRows ? heatMap(workers)
        : firstOf(workerColumns(workers).slice(0, 4), workers) || none('No workers yet. Start one with ', 'metad compute --name w1')),
      card('Jobs', all('jobs'), firstOf(jobColumns.slice(0, 5), jobs) || none('No jobs yet. Create one with ', 'metad job create -f FILE'))),
    card('Events', all('events'), firstOf(eventColumns, events)),
  ];
}

const tile = (name, value, detail) => h('section.card.tile', h('h2', name), h('strong', value), h('p.quiet', detail));

function byState(list, items) {
  return [...Map.groupBy(items, (item) => word(item.state))].map(([state, { length }]) =>
    h('a.badge', { href: `#/${list}?filter=${state}`, 'data-state': state }, `${number(length)} ${state}`));
}
