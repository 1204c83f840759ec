// Numbers, times and names as people read them.

const grouped = new Intl.NumberFormat('en');

export const number = (n) => grouped.format(n);
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;
export const percent = (fraction) => `${(100 * fraction).toFixed(3)}%`;
export const signed = (n) => (n > 0 ? `+${n}` : `−${-n}`);
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
export const largest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);

/** JOB_STATE_RUNNING is "running", and EDGE_TYPE_NO_SHUFFLE is "no_shuffle". */
export const word = (name) => name.replace(/^[A-Z]+_[A-Z]+_/, '').toLowerCase();

export function bytes(n) {
  const power = Math.floor(Math.log2(Math.max(n, 1)) / 10);
  return `${Number((n / 1024 ** power).toPrecision(3))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][power]}`;
}

export function duration(milliseconds) {
  const seconds = Math.max(milliseconds, 0) / 1000;
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** The local time, with the date unless it is today's. */
export function moment(timestamp) {
  const date = new Date(timestamp);
  const today = date.toDateString() === new Date().toDateString();
  const time = date.toLocaleTimeString('en-GB');
  return today ? time : `${date.toLocaleDateString('en-GB', { day: 'numeric', month: 'short' })} ${time}`;
}

/** A figure of load is null while it is unknown, and shows as a dash. */
const known = (format) => (figure, ...more) => (figure === null || figure === undefined ? '–' : format(figure, ...more));
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const amount = known((n) => compact.format(n));
export const rate = known((n) => `${compact.format(n)}/s`);
export const share = known((fraction) => `${Number((100 * fraction).toFixed(fraction < 0.01 ? 1 : 0))}%`);
export const size = known(bytes);
export const lag = known((n, unit) => (unit === 'LAG_UNIT_BYTES' ? bytes(n) : `${compact.format(n)} messages`));
export const brief = known((milliseconds) => (milliseconds < 1000 ? `${Number(milliseconds.toPrecision(3))} ms` : duration(milliseconds)));

/** Shortens text for a drawing, where CSS cannot. */
export const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

/** Is like clip, but keeps the part of a name that tells it from the others. */
export function clipApart(name, others, length) {
  const differsAt = largest(others, (other) => (other === name ? 0 : [...name].findIndex((letter, i) => letter !== other[i])));
  if (name.length <= length || differsAt < length - 3) return clip(name, length);
  const head = 8;
  const room = length - head - 1;
  return `${name.slice(0, head)}…${clip(name.slice(Math.min(differsAt - 4, name.length - room)), room)}`;
}
