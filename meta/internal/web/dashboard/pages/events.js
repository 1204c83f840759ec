// What happened and why, latest first.

import { listEvents } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { moment } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { showRefusal } from '../parts/basics.js';
import { List } from '../parts/table.js';

// As many as the daemon keeps.
const mostEvents = 1000;

/** Returns the events known, and ahead of them those that have happened since. */
export async function readEvents(known, signal) {
  const news = await listEvents(known[0]?.sequence ?? 0, signal);
  return [...news.reverse(), ...known].slice(0, mostEvents);
}

function toneOf(kind) {
  if (/lost|failed|blocked/.test(kind)) return 'bad';
  if (/recovery|restarted|avoided|rolled_back/.test(kind)) return 'warn';
  return /joined|returned|created|resumed|finished|drained|cleared/.test(kind) ? 'good' : 'plain';
}

export const eventColumns = [
  { title: 'Time', cell: (e) => h('time.quiet', { datetime: e.time, title: e.time }, moment(e.time)), key: (e) => Number(e.sequence) },
  { title: 'Event', cell: (e) => h('span.who', h(`span.lamp.${toneOf(e.kind)}`), e.kind.replaceAll('_', ' ')), key: (e) => e.kind },
  { title: 'Subject', cell: (e) => h('strong.name', e.subject), key: (e) => e.subject },
  { title: 'Detail', class: 'wide', cell: (e) => [e.message, !['', 'anonymous'].includes(e.caller) && h('span.quiet', ` (by ${e.caller})`)] },
];

export function eventsPage(root, signal, { filter }) {
  let events = [];
  const draw = () => update(root, list.view(eventColumns, events));
  const list = new List('Events', { filter, text: (e) => `${e.kind} ${e.subject} ${e.message} ${e.caller}`, redraw: draw });
  repeat(signal, async (wanted) => {
    events = await readEvents(events, wanted);
    draw();
  }, showRefusal(root));
}
