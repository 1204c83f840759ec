// The panel under a fragment: a count of actors for each worker, and beside those, what they would do.

import { h } from '../lib/dom.js';
import { count, number, signed, sum, word } from '../lib/format.js';
import { badge, notice, refusal, swatch } from './basics.js';
import { Draft } from './draft.js';
import { flow } from './flow.js';
import { Pager } from './table.js';

export class Editor {
  constructor(fragment, mapping, redraw) {
    this.draft = new Draft(fragment.id, mapping.shares, redraw);
    // Its hosts come first. The order then stays, so that no row moves under the pointer.
    this.hosts = mapping.shares;
    const text = (w) => [w.name, word(w.state), ...Object.entries(w.labels).map((label) => label.join('='))].join(' ');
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
  return h('div.stepper',
    swatch(worker.id),
    h('span.who', h('span.name', { title: worker.name }, worker.name),
      word(worker.state) === 'active' ? worker.cordoned && badge('cordoned') : badge(worker.state)),
    h('span.delta', delta !== 0 && signed(delta)),
    step('−', 'One actor fewer', -1),
    h('input', {
      type: 'number', min: 0, max: most, required: true, value: wanted, disabled: draft.applying, 'aria-label': `Actors on ${worker.name}`,
      oninput: ({ target }) => target.validity.valid && draft.want(worker.id, target.valueAsNumber),
    }),
    step('+', 'One actor more', 1));
}

function outcome(draft, job, roster) {
  const shown = draft.preview ?? draft.applied;
  const change = shown?.fragments.find((fragment) => fragment.fragment_id === draft.fragmentId);
  const edited = draft.deltas.length > 0;
  const waiting = edited && !draft.dryRun && !draft.error;
  return [
    h('div.result', { 'aria-busy': String(waiting) },
      draft.error && refusal(draft.error),
      change && [headline(shown, change, job), flow(change, roster), remarks(shown, change)],
      !change && !draft.error && h('p.empty', 'Change a count to see what would move. Nothing happens until you apply it.')),
    edited && h('footer',
      h('code', { title: 'The same plan, for metad reschedule' }, planText(draft, job, roster)),
      h('button', { disabled: draft.applying, onclick: () => draft.reset() }, 'Reset'),
      h('button.primary', { disabled: draft.applying || !draft.dryRun, onclick: () => draft.apply() }, draft.applying ? 'Applying…' : 'Apply')),
  ];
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

function planText(draft, job, roster) {
  const fragment = job.fragments.find(({ id }) => id === draft.fragmentId);
  const root = job.fragments.find(({ id }) => id === fragment.group_root_id);
  const deltas = draft.deltas.map(([id, delta]) => `${roster.name(id)}:${delta > 0 ? '+' : ''}${delta}`);
  return `${root ? `${job.name}/${root.name}` : fragment.group_root_id}:[${deltas.join(',')}]`;
}
