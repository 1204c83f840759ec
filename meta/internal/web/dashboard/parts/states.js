// How jobs and workers are, in words.

import { now } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, count, duration, moment, word } from '../lib/format.js';
import { badge, live } from './basics.js';

/** Returns the age of a job's last checkpoint when the job was read, which paging a list must not add to. */
export const ageOf = (job) => (job.committed_at ? (job.seen ?? now()) - Date.parse(job.committed_at) : Infinity);

export const checkpointAge = (job) => (job.committed_at ? live(`${duration(ageOf(job))} ago`) : 'none yet');

const cannotList = (job) => job.sources.some((source) => source.stale);
const failing = (job) => word(job.state) === 'recovering' || cannotList(job);

/** Returns what is wrong with a job now, as opposed to why it once restarted. Given nameOf, it names the workers. */
export function troublesOf(job, nameOf) {
  const waits = [...Map.groupBy(job.holdups, (holdup) => (holdup.disconnected ? 'stream' : holdup.stage))];
  return [
    failing(job) && (job.last_error || 'It is being restarted, or cannot list a source.'),
    ...waits.map(([stage, holdups]) => wait(stage, holdups, nameOf)),
  ].filter(Boolean);
}

function wait(stage, holdups, nameOf) {
  const [{ since, epoch }] = holdups;
  const who = nameOf && holdups.length <= 5 ? holdups.map((holdup) => blame(holdup, nameOf)).join(', ') : count(holdups.length, 'worker');
  const what = {
    stream: `${who} to reconnect`,
    store: 'the store to finish a write',
    prepare: `${who} to build the new actors`,
    barrier: `${who} to pass the barrier of epoch ${epoch}`,
    confirmation: `${who} to load state and publish output`,
    start: `${who} to load state`,
    report: `${who} to report to the new leader`,
  }[stage] ?? `${who}, in the ${stage} stage`;
  return `Waiting${since ? ` since ${moment(since)}` : ''} for ${what}.`;
}

function blame({ worker_id: id, actor_ids: actors, reason }, nameOf) {
  const details = [actors.length > 0 && `actor${actors.length > 1 ? 's' : ''} ${actors.join(', ')}`, reason].filter(Boolean);
  return nameOf(id) + (details.length > 0 ? ` (${details.join('; ')})` : '');
}

/** Returns the error that a job has got over, with its time, or ''. */
export function pastError(job) {
  if (failing(job) || job.last_error === '') return '';
  return `${job.last_error_past ? 'Past' : 'Last'} error${job.last_error_at ? `, at ${moment(job.last_error_at)}` : ''}: ${job.last_error}`;
}

export const warmingOf = ({ warming }) => (warming ? `Warming up for a move: ${bytes(Number(warming.bytes_done))} of ${bytes(Number(warming.bytes_total))}.` : '');

/** Returns a job's state, and then what qualifies it. */
export function jobStates(job) {
  return [word(job.state), cannotList(job) && 'cannot list', job.holdups.length > 0 && 'held up', job.warming && 'warming'].filter(Boolean);
}

/** A job that runs but is in trouble has nothing green about it. */
export const jobBadges = (job) => h(troublesOf(job).length > 0 ? 'span.who.troubled' : 'span.who', jobStates(job).map(badge));

/** Returns a worker's state, and then what qualifies it. */
export function workerStates(worker) {
  const state = word(worker.state);
  const main = (state === 'lost' && worker.left && 'left') || (state === 'draining' && worker.drained && 'drained') || state;
  return [main, worker.cordoned && state !== 'draining' && 'cordoned', worker.avoided && 'avoided'].filter(Boolean);
}

/** Returns what an operator should know of a worker, as sentences. */
export function workerRemarks({ waiting, avoided }) {
  return [waiting, avoided && `Avoided by ${avoided.all_jobs ? 'all jobs' : avoided.jobs.join(', ')} until ${moment(avoided.until)}: ${avoided.reason}`].filter(Boolean);
}
