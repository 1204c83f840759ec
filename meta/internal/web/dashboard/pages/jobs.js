// All jobs, those in trouble first.

import { listJobs, now } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { count, duration, number, word } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { badge, jobLink, showRefusal } from '../parts/basics.js';
import { List } from '../parts/table.js';

/** Returns the age of a job's last checkpoint when the job was read, which paging a list must not add to. */
const ageOf = (job) => (job.committed_at ? (job.seen ?? now()) - Date.parse(job.committed_at) : Infinity);

export const checkpointAge = (job) => (job.committed_at ? `${duration(ageOf(job))} ago` : 'none yet');

/** Returns what is wrong with a job now, as opposed to why it once restarted. */
export function troublesOf(job, nameOf) {
  const failing = word(job.state) === 'recovering' || job.sources.some((source) => source.stale);
  const troubles = failing && job.last_error ? [job.last_error] : [];
  const named = (holdups) => (nameOf && holdups.length <= 5 ? holdups.map((holdup) => blame(holdup, nameOf)).join(', ') : count(holdups.length, 'worker'));
  const away = job.holdups.filter((holdup) => holdup.disconnected);
  const late = job.holdups.filter((holdup) => !holdup.disconnected);
  if (away.length > 0) troubles.push(`Waiting for ${named(away)} to reconnect.`);
  if (late.length > 0) troubles.push(`The barrier of epoch ${late[0].epoch} is overdue on ${named(late)}.`);
  return troubles;
}

const blame = ({ worker_id: id, actor_ids: actors }, nameOf) => nameOf(id) + (actors.length > 0 ? ` (actors ${actors.join(', ')})` : '');

const states = ['recovering', 'creating', 'running', 'suspended', 'finished'];
const urgency = (job) => 2 * states.indexOf(word(job.state)) - Math.min(troublesOf(job).length, 1);

export async function readJobs(signal) {
  const seen = now();
  const jobs = (await listJobs(signal)).map((job) => ({ ...job, seen, urgency: urgency(job) }));
  return jobs.sort((a, b) => a.urgency - b.urgency);
}

function remark(job) {
  const [trouble] = troublesOf(job);
  return h(trouble ? 'span.clamp.warn' : 'span.clamp.quiet', { title: trouble ?? job.last_error }, trouble ?? job.last_error);
}

export const jobColumns = [
  { title: 'Job', cell: jobLink, key: (job) => job.name },
  { title: 'State', cell: (job) => badge(job.state), key: (job) => job.urgency },
  { title: 'Checkpoint', class: 'number', cell: checkpointAge, key: ageOf },
  { title: 'Actors', class: 'number', cell: (job) => number(job.actor_count), key: (job) => job.actor_count },
  { title: 'Restarts', class: 'number', cell: (job) => number(job.restarts), key: (job) => job.restarts },
  { title: 'Parallelism', cell: (job) => job.parallelism, key: (job) => job.parallelism },
  { title: 'Last error', class: 'wide', cell: remark },
];

export function jobsPage(root, signal, { filter }) {
  let jobs = [];
  const draw = () => update(root, list.view(jobColumns, jobs));
  const text = (job) => `${job.name} ${word(job.state)} ${job.parallelism} ${job.last_error}`;
  const list = new List('Jobs', { filter, text, redraw: draw });
  repeat(signal, async (wanted) => {
    jobs = await readJobs(wanted);
    draw();
  }, showRefusal(root));
}
