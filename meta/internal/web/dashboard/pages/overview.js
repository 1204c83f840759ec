// The cluster at a glance.

import { getStatus } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { bytes, count, number } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { card, showRefusal } from '../parts/basics.js';
import { heatMap, readLoad } from '../parts/load.js';
import { jobStates, workerStates } from '../parts/states.js';
import { table } from '../parts/table.js';
import { eventColumns, readEvents } from './events.js';
import { jobColumns, readJobs } from './jobs.js';
import { workerColumns } from './workers.js';

const mostRows = 8;

export function overviewPage(root, signal) {
  let events = [];
  repeat(signal, async (wanted) => {
    const [status, { workers, jobLoads }, latest] = await Promise.all([getStatus(wanted), readLoad(wanted), readEvents(events, wanted)]);
    const jobs = await readJobs(jobLoads, wanted);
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
      tile('Workers', number(workers.length), byState('workers', workers.flatMap(workerStates))),
      tile('Jobs', number(jobs.length), byState('jobs', jobs.flatMap(jobStates))),
      tile('Actors', number(status.actors), status.slots_wanted > 0 ? `their load wants ${count(status.slots_wanted, 'slot')}` : 'in unfinished jobs'),
      tile('Store', Number(status.store_bytes) === 0 ? 'unknown' : bytes(status.store_bytes), `of ${bytes(status.store_quota_bytes)}`)),
    h('div.halves',
      card('Load', all('workers'), workers.length > mostRows ? heatMap(workers)
        : firstOf(workerColumns(workers).slice(0, 4), workers) || none('No workers yet. Start one with ', 'metad compute --name w1')),
      card('Jobs', all('jobs'), firstOf(jobColumns.slice(0, 5), jobs) || none('No jobs yet. Create one with ', 'metad job create -f FILE'))),
    card('Events', all('events'), firstOf(eventColumns, events)),
  ];
}

const tile = (name, value, detail) => h('section.card.tile', h('h2', name), h('strong', value), h('p.quiet', detail));

function byState(list, states) {
  return [...Map.groupBy(states, (state) => state)].map(([state, { length }]) =>
    h('a.badge', { href: `#/${list}?filter=${encodeURIComponent(state)}`, 'data-state': state }, `${number(length)} ${state}`));
}
