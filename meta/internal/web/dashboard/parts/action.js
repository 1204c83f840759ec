// The everyday actions on workers and jobs. Each asks first.

import { h } from '../lib/dom.js';
import { count, number, sum, word } from '../lib/format.js';
import { notice } from './basics.js';
import { actionButton } from './confirm.js';

/** Returns the buttons for what can be done to a worker. Their dialogs close when signal aborts. */
export function workerActions(worker, signal) {
  const action = (label, effect) =>
    actionButton(signal, { label, subject: worker.name, effect, path: `workers/${label.toLowerCase()}`, request: { workers: [worker.name] } });
  return h('span.actions',
    !worker.cordoned && action('Cordon', 'It gets no new actors. Those that it hosts stay.'),
    (worker.cordoned || Boolean(worker.avoided)) && action('Uncordon', 'It may be given actors again. That ends a drain, and its being avoided.'),
    word(worker.state) === 'active' && action('Drain', `It gets no new actors, and its ${count(worker.actors, 'actor')} move to other workers. No job restarts.`));
}

/** Returns the buttons for what can be done to a job. */
export function jobActions(job, signal) {
  const state = word(job.state);
  const action = (label, effect, more) => actionButton(signal, { label, subject: job.name, effect, path: `jobs/${job.id}/${label.toLowerCase()}`, ...more });
  const active = state === 'running' || state === 'recovering';
  return h('span.actions',
    (active || state === 'suspended') && action('Scale', 'Every fragment gets this parallelism. No job restarts.', {
      field: { name: 'parallelism', label: 'Parallelism', hint: `A number, adaptive or load. Now: ${job.parallelism}` },
      preview: scalePreview,
    }),
    state === 'running' && action('Rebalance', 'Vnodes and splits move between its actors, to even out their measured load. No job restarts.', {
      path: 'rebalance',
      request: { jobs: [job.name], by: 'BALANCE_LOAD' },
      preview: balancePreview,
      // Another rebalance would plan from newer reports, and might move something else.
      commit: ({ transfers, revision }) => transfers.length > 0 && { path: 'move', request: { transfers, revision } },
    }),
    active && action('Suspend', 'It stops at a checkpoint, with every job that it reads or that reads it.'),
    state === 'suspended' && action('Resume', 'It runs on from its checkpoint, with every job that it reads or that reads it.'),
    active && action('Restart', 'It is rebuilt from its last checkpoint, with every job that it reads or that reads it.'));
}

function scalePreview({ fragments, notes }) {
  if (fragments.length === 0) return notice('plain', 'No actor would be added or removed now.', notes.join(' '));
  const total = (value) => sum(fragments, value);
  const actors = `${count(total((f) => f.added_actors.length), 'actor')} would be added, and ${number(total((f) => f.removed_actors.length))} removed.`;
  return notice('plain', `${actors} ${count(total((f) => f.moved_vnodes), 'vnode')} would change worker.`, notes.join(' '));
}

function balancePreview({ balances, notes }) {
  const moves = (b) => [
    `${count(b.vnodes_across_workers, 'vnode')} would move between workers, and ${number(b.vnodes_within_workers)} within them.`,
    b.splits > 0 && ` ${count(b.splits, 'split')} would move.`,
  ];
  return [
    balances.length === 0 && notice('plain', 'Nothing would move.'),
    balances.map((b) => notice('plain',
      [h('strong', b.name), `: skew ${b.skew_before.toFixed(2)} → ${b.skew_after.toFixed(2)}, of ${b.skew_bound.toFixed(2)} at best.`], moves(b))),
    notes.map((note) => h('p.quiet.note', note)),
  ];
}
