// The daemon's JSON API. Paths are relative, so that a proxy may put the dashboard under a prefix.

import { askForToken, token } from './token.js';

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

async function send(path, options) {
  for (;;) {
    const offered = token();
    const headers = offered ? { Authorization: `Bearer ${offered}` } : {};
    const response = await fetch(`v1/${path}`, { ...options, headers });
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
const pages = async (name, signal) => (await all(name, { signal })).flatMap((page) => page[name]);

export const getStatus = (signal) => one('status', { signal });
export const listWorkers = (signal) => pages('workers', signal);
export const listJobs = (signal) => pages('jobs', signal);
export const listEvents = (after, signal) => all(`events?after=${after}`, { signal });
export const watchJob = (job, signal) => call(`jobs/${encodeURIComponent(job)}/watch`, { signal });
export const reschedule = (request) => one('reschedule', { method: 'POST', body: JSON.stringify(request) });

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
