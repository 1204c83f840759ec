// The daemon's JSON API. Paths are relative, so that a proxy may put the dashboard under a prefix.

import { askForToken, token } from './token.js';

const statusPatience = 3000;
const mostAttempts = 120;
export const retryPause = 1000;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A refusal, or with the code UNREACHABLE no answer at all. */
export class ApiError extends Error {
  constructor({ code, message, detail = {} }) {
    super(message);
    Object.assign(this, { code, hint: detail.hint, leader: detail.leader });
  }

  /** Whether the trouble is with the daemon, rather than with the request. */
  get passing() {
    return this.code === 'UNREACHABLE' || this.code === 'UNAVAILABLE';
  }
}

const unreachable = (message) => new ApiError({ code: 'UNREACHABLE', message });

let skew = 0;

/** The daemon's time, to about a second even if this machine's clock is off. */
export const now = () => Date.now() + skew;

function setClock(response) {
  // The header is cut to whole seconds, so a small difference means nothing.
  const ahead = Date.parse(response.headers.get('Date')) + 500 - Date.now();
  skew = Math.abs(ahead) > 2000 ? ahead : 0;
}

// Aborting it ends all the calls in progress.
let connection = new AbortController();

async function send(path, { signal, patience, ...options }) {
  for (;;) {
    const offered = token();
    const headers = offered ? { Authorization: `Bearer ${offered}` } : {};
    const ends = AbortSignal.any([signal, patience ? AbortSignal.timeout(patience) : connection.signal]);
    const response = await fetch(`v1/${path}`, { ...options, headers, signal: ends });
    setClock(response);
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({}));
    if (response.status !== 401) throw error ? new ApiError(error) : unreachable(`HTTP status ${response.status}`);
    await askForToken(offered);
  }
}

/** Yields the messages of an answer, which are one a line. */
async function* call(path, options) {
  try {
    const reader = (await send(path, options)).body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = chunk.value.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const message of lines.map((line) => JSON.parse(line))) {
        if (message.error) throw new ApiError(message.error);
        yield message;
      }
    }
  } catch (error) {
    throw error instanceof ApiError ? error : unreachable(error.message);
  }
}

async function all(path, options) {
  const messages = [];
  for await (const message of call(path, options)) messages.push(message);
  return messages;
}

const one = async (path, options) => (await all(path, options))[0];
const pages = async (name, signal, query = '') => (await all(name + query, { signal })).flatMap((page) => page[name]);
const post = (path, body, signal) => one(path, { method: 'POST', body: JSON.stringify(body), signal });

export const listWorkers = (signal) => pages('workers', signal);
export const listJobs = (signal) => pages('jobs', signal);
export const listSavepoints = (job, signal) => pages('savepoints', signal, `?job=${job}`);
export const listEvents = (after, signal) => all(`events?after=${after}`, { signal });
export const watchJob = (job, signal) => call(`jobs/${encodeURIComponent(job)}/watch`, { signal });
export const listCheckpoints = async (id, signal) => (await one(`jobs/${id}/checkpoints`, { signal })).checkpoints;
export const dryRun = (path, request, signal) => post(path, { ...request, dry_run: true }, signal);

/**
 * Asks for the status, which is also the test of whether the daemon answers. If it does not, every
 * other call is given up too: a frozen daemon would keep them waiting for ever.
 */
export async function getStatus(signal) {
  try {
    return await one('status', { signal, patience: statusPatience });
  } catch (error) {
    if (error.code === 'UNREACHABLE' && !signal.aborted) {
      connection.abort();
      connection = new AbortController();
    }
    throw error;
  }
}

export const newRequestId = () => `dashboard-${crypto.getRandomValues(new Uint32Array(4)).join('-')}`;

/**
 * Makes a change. While the answer is lost it calls unanswered, and sends the request again: its
 * request_id makes that safe. It gives up when signal aborts, or after mostAttempts.
 */
export async function change(path, request, signal, unanswered) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await post(path, request, signal);
    } catch (error) {
      if (!error.passing || signal.aborted) throw error;
      if (attempt === mostAttempts) {
        throw new ApiError({ code: error.code, message: 'No answer came, so the change may or may not have been made.', detail: { hint: 'It is safe to press again.' } });
      }
      unanswered();
      await sleep(retryPause);
    }
  }
}

/** Returns the load of the jobs and of the workers, each by id. */
export async function getClusterLoad(signal) {
  const parts = await all('load', { signal });
  const byId = (name) => new Map(parts.flatMap((part) => part[name]).map((item) => [item.id, item]));
  return { jobs: byId('jobs'), workers: byId('workers') };
}

/** Returns a job's load, with its fragments by id. */
export async function getJobLoad(id, vnodes, signal) {
  const parts = await all(`jobs/${id}/load?vnodes=${vnodes}`, { signal });
  return { ...parts[0], fragments: new Map(parts.flatMap((part) => part.fragments).map((fragment) => [fragment.id, fragment])) };
}

/** Returns a job whole. A large one comes in parts, where a repeated id continues a fragment or an actor. */
export async function getJob(id, signal) {
  const parts = await all(`jobs/${id}`, { signal });
  const fragments = join(parts.flatMap((part) => part.fragments), 'actors');
  for (const fragment of fragments) fragment.actors = join(fragment.actors, 'splits');
  return { ...parts[0], fragments };
}

function join(parts, field) {
  const joined = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (last?.id === part.id) last[field] = last[field].concat(part[field]);
    else joined.push(part);
  }
  return joined;
}
