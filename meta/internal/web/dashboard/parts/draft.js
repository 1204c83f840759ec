// A reschedule in the making: the counts that the user wants, the daemon's dry run of them, and the real run.

import { reschedule } from '../lib/api.js';

// A held key or a run of clicks makes one dry run.
const settleTime = 150;

export class Draft {
  /** The outcome of the dry run of exactly the counts now wanted, once it is in. */
  dryRun;
  /** The last dry run that came in, to show until the next does. */
  preview;
  /** The outcome of the real run, until the next edit. */
  applied;
  error;
  applying = false;

  #wanted = new Map();
  #shares;
  #timer;
  #request;

  constructor(fragmentId, shares, changed) {
    Object.assign(this, { fragmentId, changed });
    this.#shares = shares;
  }

  has(worker) {
    return this.#shares.get(worker)?.actors ?? 0;
  }

  wants(worker) {
    return this.#wanted.get(worker) ?? this.has(worker);
  }

  /** Pairs of a worker's id and the change in its actors. */
  get deltas() {
    return [...this.#wanted].map(([id, n]) => [id, n - this.has(id)]).filter(([, delta]) => delta !== 0);
  }

  want(worker, actors) {
    if (actors === this.has(worker)) this.#wanted.delete(worker);
    else this.#wanted.set(worker, actors);
    this.applied = undefined;
    this.#plan();
    this.changed();
  }

  reset() {
    this.#wanted.clear();
    this.#plan();
    this.changed();
  }

  /** Takes the fragment's new layout. The counts wanted stay, and are planned again from there. */
  rebase(shares) {
    this.#shares = shares;
    if (!this.applying) this.#plan();
  }

  /** Runs what the dry run showed. The revision has it refused if the job has changed since. */
  async apply() {
    this.applying = true;
    this.error = undefined;
    this.changed();
    try {
      this.applied = await reschedule({ ...this.#request, revision: this.dryRun.revision });
      this.#wanted.clear();
      this.#plan();
    } catch (error) {
      // After a passing failure, the same request id makes it safe to press again.
      if (!error.passing) this.#plan();
      this.error = error;
    }
    this.applying = false;
    this.changed();
  }

  #plan() {
    clearTimeout(this.#timer);
    this.#request = this.dryRun = this.error = undefined;
    if (this.deltas.length === 0) {
      this.preview = undefined;
      return;
    }
    const request = {
      plan: { [this.fragmentId]: { deltas: Object.fromEntries(this.deltas) } },
      resolve_no_shuffle: true,
      request_id: `dashboard-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`,
    };
    this.#request = request;
    this.#timer = setTimeout(() => this.#tryOut(request), settleTime);
  }

  async #tryOut(request) {
    const [outcome, error] = await reschedule({ ...request, dry_run: true }).then((o) => [o], (e) => [undefined, e]);
    if (request !== this.#request) return; // the user has gone on
    this.dryRun = this.preview = outcome;
    this.error = error ?? this.error;
    this.changed();
  }
}
