// All jobs, those in trouble first.

import { getClusterLoad, listJobs, now } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { lag, number, rate, share, word } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { jobLink, showRefusal } from '../parts/basics.js';
import { ageOf, checkpointAge, jobBadges, jobStates, pastError, troublesOf, warmingOf } from '../parts/states.js';
import { List } from '../parts/table.js';

const states = ['recovering', 'creating', 'running', 'suspended', 'finished'];
const urgency = (job) => 2 * states.indexOf(word(job.state)) - Math.min(troublesOf(job).length, 1);

/** Returns the jobs, each with its load. */
export async function readJobs(loads, signal) {
  const seen = now();
  const jobs = (await listJobs(signal)).map((job) => ({ ...job, seen, urgency: urgency(job), load: loads.get(job.id) ?? {} }));
  return jobs.sort((a, b) => a.urgency - b.urgency);
}

function remark(job) {
  const bottlenecks = job.load.bottlenecks?.map((name) => name.replace(`${job.name}/`, '')) ?? [];
  const pressing = troublesOf(job)[0] ?? (bottlenecks.length > 0 && `The bottleneck is ${bottlenecks.join(', ')}.`);
  const text = pressing || warmingOf(job) || pastError(job);
  return text !== '' && h(pressing ? 'span.clamp.warn' : 'span.clamp.quiet', { title: text }, text);
}

const figure = (title, field, format) => ({
  title, class: 'number', cell: ({ load }) => format(load[field], load.lag_unit), key: ({ load }) => load[field] ?? -1,
});

export const jobColumns = [
  { title: 'Job', cell: jobLink, key: (job) => job.name },
  { title: 'State', cell: jobBadges, key: (job) => job.urgency },
  { title: 'Checkpoint', class: 'number', cell: checkpointAge, key: ageOf },
  figure('Records', 'records_per_second', rate),
  figure('Busy', 'busy', share),
  figure('Lag', 'lag', lag),
  { title: 'Actors', class: 'number', cell: (job) => number(job.actor_count), key: (job) => job.actor_count },
  { title: 'Restarts', class: 'number', cell: (job) => number(job.restarts), key: (job) => job.restarts },
  { title: 'Parallelism', cell: (job) => job.parallelism, key: (job) => job.parallelism },
  { title: 'Remark', class: 'wide', cell: remark },
];

export function jobsPage(root, signal, { filter }) {
  let jobs = [];
  const draw = () => update(root, list.view(jobColumns, jobs));
  const text = (job) => [job.name, ...jobStates(job), job.parallelism, job.last_error].join(' ');
  const list = new List('Jobs', { filter, text, redraw: draw });
  repeat(signal, async (wanted) => {
    jobs = await readJobs((await getClusterLoad(wanted)).jobs, wanted);
    draw();
  }, showRefusal(root));
}
