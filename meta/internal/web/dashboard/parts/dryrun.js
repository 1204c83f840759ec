// The daemon's dry run of a request that the user is still editing.

import { dryRun, retryPause, sleep } from '../lib/api.js';

// A held key or a run of clicks makes one dry run.
const settleTime = 150;

export class DryRun {
  /** The outcome of the latest request, or else why it has none. Both are undefined until the daemon answers. */
  outcome;
  error;

  #current = new AbortController();

  /** changed is called with each answer, until signal aborts. */
  constructor(path, signal, changed) {
    Object.assign(this, { path, signal, changed });
  }

  clear() {
    this.#current.abort();
    this.outcome = this.error = undefined;
  }

  /** Replaces the last request. It is tried again for as long as the trouble is with the daemon. */
  async start(request) {
    this.clear();
    this.#current = new AbortController();
    const signal = AbortSignal.any([this.signal, this.#current.signal]);
    await sleep(settleTime);
    while (!signal.aborted) {
      const [outcome, error] = await dryRun(this.path, request, signal).then((o) => [o], (e) => [undefined, e]);
      if (signal.aborted) return;
      Object.assign(this, { outcome, error });
      this.changed();
      if (!error?.passing) return;
      await sleep(retryPause);
    }
  }
}
