// A reschedule in the making: the counts that the user wants, the daemon's dry run of them, and the real run.

import { change, newRequestId } from '../lib/api.js';
import { DryRun } from './dryrun.js';

export class Draft {
  /** The last dry run that came in, to show until the next does. */
  preview;
  /** The outcome of the real run, or why it was refused, until the next edit. */
  applied;
  refused;
  applying = false;
  /** Whether the real run is being sent again. */
  unanswered = false;
  /** What was typed for a worker, by its id, where that is not a count. */
  mistyped = new Map();

  #wanted = new Map();
  #mapping;
  #seen; // the mapping for which the user chose the counts
  #request;
  #signal;

  constructor(fragmentId, mapping, signal, changed) {
    Object.assign(this, { fragmentId, changed });
    [this.#mapping, this.#seen, this.#signal] = [mapping, mapping, signal];
    this.dryRun = new DryRun('reschedule', signal, () => {
      this.preview = this.dryRun.outcome;
      changed();
    });
  }

  has(worker) {
    return this.#mapping.actorsOn(worker);
  }

  wants(worker) {
    return this.#wanted.get(worker) ?? this.has(worker);
  }

  /** Pairs of a worker's id and the change in its actors. */
  get deltas() {
    return this.#deltasFrom(this.#mapping);
  }

  /** If the fragment has changed since the user chose the counts: the deltas that they stood for then. */
  get overtaken() {
    return this.#wanted.size > 0 && !this.applying && !this.#mapping.equals(this.#seen) && this.#deltasFrom(this.#seen);
  }

  get edited() {
    return this.#wanted.size + this.mistyped.size > 0;
  }

  /** Whether what is on the page is exactly what Apply would do, and what the user asked for. */
  get ready() {
    return Boolean(this.dryRun.outcome) && !this.applying && !this.overtaken && this.mistyped.size === 0;
  }

  #deltasFrom(mapping) {
    return [...this.#wanted].map(([id, n]) => [id, n - mapping.actorsOn(id)]).filter(([, delta]) => delta !== 0);
  }

  want(worker, actors) {
    if (this.#wanted.size === 0) this.#seen = this.#mapping;
    this.mistyped.delete(worker);
    if (actors === this.has(worker) && !this.overtaken) this.#wanted.delete(worker);
    else this.#wanted.set(worker, actors);
    this.#edit();
  }

  mistype(worker, text) {
    this.mistyped.set(worker, text);
    this.#edit();
  }

  reset() {
    this.#wanted.clear();
    this.mistyped.clear();
    this.#edit();
  }

  /** The user has seen what the counts come to now that the fragment has changed, and keeps them. */
  confirm() {
    this.#seen = this.#mapping;
    this.refused = undefined;
    this.changed();
  }

  /** Takes the fragment's layout after any change to its job. The counts wanted stay, and are planned again. */
  rebase(mapping) {
    this.#mapping = mapping;
    if (!this.applying) this.#plan();
  }

  /** Runs what the dry run showed. The revision has it refused if the job has changed since. */
  async apply() {
    if (!this.ready) return;
    this.applying = true;
    this.refused = undefined;
    this.changed();
    try {
      this.applied = await change('reschedule', { ...this.#request, revision: this.dryRun.outcome.revision }, this.#signal, () => {
        this.unanswered = true;
        this.changed();
      });
      this.#wanted.clear();
    } catch (error) {
      this.refused = error;
    }
    this.applying = this.unanswered = false;
    // With no answer the request stays as it is, so that to press again sends the same id.
    if (!this.refused?.passing) this.#plan();
    this.changed();
  }

  #edit() {
    this.applied = this.refused = undefined;
    this.#plan();
    this.changed();
  }

  #plan() {
    if (this.deltas.length === 0 || this.mistyped.size > 0) {
      this.dryRun.clear();
      this.preview = undefined;
      return;
    }
    this.#request = { plan: { [this.fragmentId]: { deltas: Object.fromEntries(this.deltas) } }, resolve_no_shuffle: true, request_id: newRequestId() };
    this.dryRun.start(this.#request);
  }
}
