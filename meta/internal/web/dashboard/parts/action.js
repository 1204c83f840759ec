// The everyday actions on jobs and workers. Each asks first, in a dialog that also shows how it ended.

import { change, newRequestId } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { count, number, sum, word } from '../lib/format.js';
import { notice, refusal, unanswered } from './basics.js';
import { DryRun } from './dryrun.js';

const dialog = document.querySelector('#action');

/** Returns the buttons for what can be done to a worker. Their dialogs close when signal aborts. */
export function workerActions(worker, signal) {
  const action = (label, path, effect) => button(signal, { label, subject: worker.name, effect, path: `workers/${path}`, request: { workers: [worker.name] } });
  return h('span.actions',
    !worker.cordoned && action('Cordon', 'cordon', 'It gets no new actors. Those that it hosts stay.'),
    (worker.cordoned || Boolean(worker.avoided)) && action('Uncordon', 'uncordon', 'It may be given actors again. That ends a drain, and its being avoided.'),
    word(worker.state) === 'active' && action('Drain', 'drain', `It gets no new actors, and its ${count(worker.actors, 'actor')} move to other workers. No job restarts.`));
}

/** Returns the buttons for what can be done to a job. */
export function jobActions(job, signal) {
  const state = word(job.state);
  const action = (label, effect, more) => button(signal, { label, subject: job.name, effect, path: `jobs/${job.id}/${label.toLowerCase()}`, request: {}, ...more });
  const active = state === 'running' || state === 'recovering';
  return h('span.actions',
    (active || state === 'suspended') && action('Scale', 'Every fragment gets this many actors. No job restarts.', { parallelism: job.parallelism }),
    active && action('Suspend', 'It stops at a checkpoint, with every job that it reads or that reads it.'),
    state === 'suspended' && action('Resume', 'It runs on from its checkpoint, with every job that it reads or that reads it.'),
    active && action('Restart', 'It is rebuilt from its last checkpoint, with every job that it reads or that reads it.'));
}

const button = (signal, action) => h('button', { 'aria-label': `${action.label} ${action.subject}`, onclick: () => new Confirmation(action, signal) }, action.label);

/** A Confirmation is one showing of the dialog. An action with a parallelism asks for a new one, and shows its dry run. */
class Confirmation {
  #action;
  #request;
  #signal;
  #dryRun;
  #sending = false;
  #unanswered = false;
  #outcome;
  #error;

  constructor(action, pageSignal) {
    const closed = new AbortController();
    this.#signal = AbortSignal.any([pageSignal, closed.signal]);
    pageSignal.addEventListener('abort', () => dialog.close(), { signal: closed.signal });
    dialog.onclose = () => dialog.open || closed.abort();
    this.#action = action;
    this.#request = { ...action.request, request_id: newRequestId() };
    if (action.parallelism) this.#dryRun = new DryRun(action.path, this.#signal, () => this.#draw());
    dialog.replaceChildren();
    this.#draw();
    dialog.showModal();
  }

  #setParallelism(text) {
    this.#request = { parallelism: text.trim(), request_id: newRequestId() };
    this.#error = undefined;
    if (this.#request.parallelism === '') this.#dryRun.clear();
    else this.#dryRun.start(this.#request);
    this.#draw();
  }

  get #ready() {
    return !this.#sending && !this.#outcome && (!this.#dryRun || Boolean(this.#dryRun.outcome));
  }

  async #send() {
    if (!this.#ready) return;
    this.#sending = true;
    this.#error = undefined;
    this.#draw();
    try {
      this.#outcome = await change(this.#action.path, this.#request, this.#signal, () => {
        this.#unanswered = true;
        this.#draw();
      });
      if (this.#outcome.warnings.length === 0 && !this.#signal.aborted) dialog.close();
    } catch (error) {
      this.#error = error;
    }
    this.#sending = this.#unanswered = false;
    this.#draw();
  }

  #draw() {
    if (this.#signal.aborted) return;
    const { label, subject, effect, parallelism } = this.#action;
    const begun = this.#sending || Boolean(this.#outcome);
    const onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
    update(dialog, h('form', { onsubmit },
      h('h2', { id: 'action-title' }, `${label} ${subject}?`),
      h('p.quiet', effect),
      Boolean(parallelism) && h('input', {
        'aria-label': 'Parallelism', placeholder: `A number, or adaptive. Now: ${parallelism}`, autocomplete: 'off',
        value: this.#request.parallelism ?? '', disabled: begun, oninput: ({ target }) => this.#setParallelism(target.value),
      }),
      h('div', { role: 'status' }, this.#status()),
      h('footer',
        h('button', { type: 'button', onclick: () => dialog.close() }, begun ? 'Close' : 'Cancel'),
        h('button.primary', { disabled: !this.#ready }, this.#sending ? 'Working…' : label))));
  }

  #status() {
    if (this.#unanswered) return unanswered();
    if (this.#error) return refusal(this.#error);
    if (this.#outcome) return [notice('good', 'Done.'), this.#outcome.warnings.map((warning) => notice('warn', warning))];
    const { outcome, error } = this.#dryRun ?? {};
    if (!outcome) return Boolean(error) && refusal(error);
    const total = (value) => sum(outcome.fragments, value);
    const actors = `${count(total((f) => f.added_actors.length), 'actor')} would be added, and ${number(total((f) => f.removed_actors.length))} removed.`;
    return [
      notice('plain', `${actors} ${count(total((f) => f.moved_vnodes), 'vnode')} would change worker.`, outcome.notes.join(' ')),
      outcome.warnings.map((warning) => notice('warn', warning)),
    ];
  }
}
