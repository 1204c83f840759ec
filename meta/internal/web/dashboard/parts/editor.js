// The panel under a fragment: a count of actors for each worker, and beside those, what they would do.

import { h } from '../lib/dom.js';
import { count, number, signed, sum } from '../lib/format.js';
import { badge, notice, refusal, swatch, unanswered } from './basics.js';
import { Draft } from './draft.js';
import { flow } from './flow.js';
import { workerStates } from './states.js';
import { Pager } from './table.js';

export class Editor {
  constructor(fragment, mapping, signal, redraw) {
    this.draft = new Draft(fragment.id, mapping, signal, redraw);
    // Its hosts come first. The order then stays, so that no row moves under the pointer.
    this.hosts = mapping.shares;
    const text = (w) => [w.name, ...workerStates(w), ...Object.entries(w.labels).map((label) => label.join('='))].join(' ');
    this.pager = new Pager({ noun: 'workers', size: 6, text, redraw });
  }

  view(job, roster) {
    const workers = [...roster.values()].sort((a, b) => this.hosts.has(b.id) - this.hosts.has(a.id));
    const { shown, search, footer } = this.pager.cut(workers);
    return h('div.editor',
      h('div.counts',
        h('h3', 'Actors on each worker'),
        workers.length > this.pager.size && search,
        h('div', shown.map((worker) => stepper(this.draft, worker, job.vnode_count))),
        footer),
      h('div.outcome', outcome(this.draft, job, roster)));
  }
}

function stepper(draft, worker, most) {
  const wanted = draft.wants(worker.id);
  const delta = wanted - draft.has(worker.id);
  const step = (sign, label, by) => h('button', {
    'aria-label': `${label} on ${worker.name}`,
    disabled: draft.applying || wanted + by < 0 || wanted + by > most,
    onclick: ({ currentTarget }) => {
      currentTarget.focus(); // Safari would leave it in the field, which then keeps what was typed
      draft.want(worker.id, wanted + by);
    },
  }, sign);
  const mistyped = draft.mistyped.has(worker.id);
  return h('div.stepper', { 'data-key': worker.id },
    swatch(worker.id),
    h('span.who', h('span.name', { title: worker.name }, worker.name),
      workerStates(worker).filter((state) => state !== 'active').map(badge)),
    h('span.delta', delta !== 0 && !mistyped && signed(delta)),
    step('−', 'One actor fewer', -1),
    h('input', {
      type: 'number', min: 0, max: most, required: true, value: draft.mistyped.get(worker.id) ?? wanted, disabled: draft.applying,
      'aria-label': `Actors on ${worker.name}`, 'aria-invalid': String(mistyped),
      oninput: ({ target }) => (target.validity.valid ? draft.want(worker.id, target.valueAsNumber) : draft.mistype(worker.id, target.value)),
    }),
    step('+', 'One actor more', 1),
    mistyped && h('p.bad', { role: 'alert' }, `Give a whole number from 0 to ${number(most)}.`));
}

function outcome(draft, job, roster) {
  const shown = !draft.unanswered && (draft.preview ?? draft.applied);
  const change = shown && shown.fragments.find((fragment) => fragment.fragment_id === draft.fragmentId);
  const plan = (deltas) => planText(draft.fragmentId, deltas, job, roster);
  const problem = problemOf(draft, roster, plan);
  const planned = draft.deltas.length > 0 && draft.mistyped.size === 0;
  return [
    h('div.result', { 'aria-busy': String(planned && !draft.dryRun.outcome && !problem), 'aria-live': 'polite' },
      problem,
      change && [headline(shown, change, job), flow(change, roster), remarks(shown, change)],
      !change && !problem && h('p.empty', 'Change a count to see what would move. Nothing happens until you apply it.')),
    draft.edited && h('footer',
      h('code', { title: 'The same plan, for metad reschedule' }, planned && plan(draft.deltas)),
      h('button', { disabled: draft.applying, onclick: () => draft.reset() }, 'Reset'),
      h('button.primary', { disabled: !draft.ready, onclick: () => draft.apply() }, draft.applying ? 'Applying…' : 'Apply')),
  ];
}

/** Returns a notice of what stands between the draft and its being applied, or false. */
function problemOf(draft, roster, plan) {
  if (draft.unanswered) return unanswered();
  if (draft.mistyped.size > 0) return notice('bad', `The count for ${[...draft.mistyped.keys()].map((id) => roster.name(id)).join(', ')} is not valid.`);
  if (draft.overtaken) {
    const left = draft.deltas.length > 0;
    return h('div.notice.warn.overtaken',
      h('p', 'This fragment has changed since you drafted ', h('code', plan(draft.overtaken)), '. ',
        left ? ['To reach the same counts now takes ', h('code', plan(draft.deltas)), '.'] : 'It has those counts already.'),
      left && h('button', { onclick: () => draft.confirm() }, 'Use the new plan'));
  }
  if (draft.dryRun.error?.passing) return notice('warn', 'The daemon has not answered the dry run.', 'The page keeps trying.');
  const error = draft.refused ?? draft.dryRun.error;
  return Boolean(error) && refusal(error);
}

function headline({ dry_run: dry, revision }, change, job) {
  const splits = sum(change.moves, (move) => move.splits);
  return h('header',
    h('h3', dry ? 'Dry run' : `Applied at revision ${revision}`),
    h('p', h('strong', `${number(change.moved_vnodes)} of ${count(job.vnode_count, 'vnode')}`),
      splits > 0 && ` and ${count(splits, 'split')}`,
      dry ? ' would change worker' : ' changed worker',
      h('span.quiet', ` · ${count(change.added_actors.length, 'actor')} added, ${number(change.removed_actors.length)} removed`)));
}

function remarks({ fragments, notes, warnings, dry_run: dry }, change) {
  const partners = fragments.filter((fragment) => fragment !== change).map((fragment) => fragment.name);
  const named = partners.length > 5 ? `${number(partners.length)} other fragments` : partners.join(', ');
  return h('div.remarks',
    partners.length > 0 && h('p.quiet', `The rest of its no_shuffle group ${dry ? 'changes' : 'changed'} with it: ${named}.`),
    notes.map((note) => h('p.quiet.note', withCommand(note))),
    warnings.map((warning) => notice('warn', warning)));
}

/** The daemon ends some of its notes with a command to run. */
function withCommand(note) {
  const [text, command] = note.split(/(?<=: )(?=metad [^:]*$)/);
  return [text, command !== undefined && h('code', command)];
}

function planText(fragmentId, changes, job, roster) {
  const fragment = job.fragments.find(({ id }) => id === fragmentId);
  const root = job.fragments.find(({ id }) => id === fragment.group_root_id);
  const deltas = changes.map(([id, delta]) => `${roster.name(id)}:${delta > 0 ? '+' : ''}${delta}`);
  return `${root ? `${job.name}/${root.name}` : fragment.group_root_id}:[${deltas.join(',')}]`;
}
