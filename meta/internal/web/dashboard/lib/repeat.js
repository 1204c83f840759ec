// Keeping a page current without being a burden to the daemon.

import { ApiError, sleep } from './api.js';

const shortestPause = 1000;
const longestPause = 5000;

// A hidden tab asks for nothing. It also gives up its stream, as a browser has only six connections to a host.
let shown = new AbortController();
document.addEventListener('visibilitychange', () => {
  if (document.hidden) shown.abort();
  else shown = new AbortController();
});

/**
 * Calls step until signal aborts, and failed with each ApiError. The pause is ten times as long as
 * the step took, so a large cluster is asked less often than a small one.
 */
export async function repeat(signal, step, failed = () => {}) {
  while (!signal.aborted) {
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }));
      continue;
    }
    const wanted = AbortSignal.any([signal, shown.signal]);
    const began = performance.now();
    let pause = shortestPause;
    try {
      await step(wanted);
      pause = Math.min(Math.max(pause, 10 * (performance.now() - began)), longestPause);
    } catch (error) {
      if (!(error instanceof ApiError)) reportError(error);
      else if (!wanted.aborted) failed(error);
    }
    await sleep(pause);
  }
}
