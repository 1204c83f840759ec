// The dialog that asks before a change, and shows how it ended.

import { change, newRequestId } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { notice, refusal, unanswered } from './basics.js';
import { DryRun } from './dryrun.js';

const dialog = document.querySelector('#action');

/**
 * Returns a button that opens the dialog, which closes when signal aborts. An action has a label, a
 * subject, an effect in words, and the path and request of its call. It may also have:
 *
 * - field: the name, label and hint of a text that the user adds to the request;
 * - preview: a function that draws the request's dry run, which must come in before the change is made;
 * - commit: a function from that dry run to the path and request that make it, or to false if it changes nothing.
 */
export const actionButton = (signal, action) =>
  h('button', { 'aria-label': `${action.label} ${action.subject}`, onclick: () => new Confirmation(action, signal) }, action.label);

/** A Confirmation is one showing of the dialog. */
class Confirmation {
  #action;
  #signal;
  #dryRun;
  #typed = '';
  #requestId;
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
    if (action.preview) this.#dryRun = new DryRun(action.path, this.#signal, () => this.#draw());
    dialog.replaceChildren();
    this.#plan();
    dialog.showModal();
  }

  /** The request as typed, or false while its field is empty. */
  get #request() {
    const { request = {}, field } = this.#action;
    return field ? this.#typed.trim() !== '' && { ...request, [field.name]: this.#typed.trim() } : request;
  }

  /** The call that the button would make now, or false. */
  get #call() {
    if (this.#sending || this.#outcome || !this.#request || (this.#dryRun && !this.#dryRun.outcome)) return false;
    return this.#action.commit?.(this.#dryRun.outcome) ?? { path: this.#action.path, request: this.#request };
  }

  #plan() {
    this.#requestId = newRequestId();
    if (this.#request) this.#dryRun?.start(this.#request);
    else this.#dryRun?.clear();
    this.#draw();
  }

  #type(text) {
    [this.#typed, this.#error] = [text, undefined];
    this.#plan();
  }

  async #send() {
    const call = this.#call;
    if (!call) return;
    [this.#sending, this.#error] = [true, undefined];
    this.#draw();
    try {
      this.#outcome = await change(call.path, { ...call.request, request_id: this.#requestId }, this.#signal, () => {
        this.#unanswered = true;
        this.#draw();
      });
      if (this.#outcome.warnings.length === 0 && !this.#signal.aborted) dialog.close();
    } catch (error) {
      this.#error = error;
    }
    this.#sending = this.#unanswered = false;
    // After a refusal the preview may be out of date. With no answer, to press again must send the same id.
    if (this.#error && !this.#error.passing) this.#plan();
    else this.#draw();
  }

  #draw() {
    if (this.#signal.aborted) return;
    const { label, subject, effect, field } = this.#action;
    const begun = this.#sending || Boolean(this.#outcome);
    const onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
    update(dialog, h('form', { onsubmit },
      h('h2', { id: 'action-title' }, `${label} ${subject}?`),
      h('p.quiet', effect),
      field && h('input', {
        'aria-label': field.label, placeholder: field.hint, autocomplete: 'off',
        value: this.#typed, disabled: begun, oninput: ({ target }) => this.#type(target.value),
      }),
      h('div', { role: 'status' }, this.#status()),
      h('footer',
        h('button', { type: 'button', onclick: () => dialog.close() }, begun ? 'Close' : 'Cancel'),
        h('button.primary', { disabled: !this.#call }, this.#sending ? 'Working…' : label))));
  }

  #status() {
    if (this.#unanswered) return unanswered();
    const warnings = (outcome) => outcome.warnings.map((warning) => notice('warn', warning));
    if (this.#outcome) return [notice('good', 'Done.'), warnings(this.#outcome)];
    const error = this.#error ?? this.#dryRun?.error;
    const planned = this.#dryRun?.outcome;
    return [error && refusal(error), planned && [this.#action.preview(planned), warnings(planned)]];
  }
}
