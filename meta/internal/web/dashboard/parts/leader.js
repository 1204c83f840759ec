// The top of every page: who leads, and what needs attention.

import { getStatus } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { repeat } from '../lib/repeat.js';
import { notice, refusal } from './basics.js';

const leader = document.querySelector('#leader');
const banner = document.querySelector('#banner');

export function followLeader() {
  repeat(new AbortController().signal, async (signal) => showStatus(await getStatus(signal)), showTrouble);
}

function showStatus(status) {
  document.body.classList.remove('stale');
  update(leader, h('span.lamp.good'), h('span', status.leader), h('span.quiet', `term ${status.term} · revision ${status.revision}`));
  update(banner, status.warnings.map((warning) => notice('warn', warning)));
}

function showTrouble(error) {
  document.body.classList.add('stale');
  if (error.leader) {
    update(leader, h('span.lamp.warn'), h('span', 'standby'));
    update(banner, notice('warn', ['This daemon is a standby. The leader is ', h('strong', error.leader), '.'],
      ['That is its gRPC address. ', guessDashboard(error.leader), 'This page comes alive if this daemon takes over.']));
  } else if (error.code === 'UNREACHABLE') {
    update(leader, h('span.lamp.bad'), h('span', 'no answer'));
    update(banner, notice('bad', 'The daemon does not answer.', 'What is shown may be out of date. The page keeps trying.'));
  } else {
    update(leader, h('span.lamp.bad'), h('span', error.passing ? 'no leader' : 'refused'));
    update(banner, refusal(error));
  }
}

// A standby does not know the leader's HTTP port, but on another host it is likely the same as its own.
function guessDashboard(address) {
  const there = new URL(location);
  there.hostname = address.replace(/:\d+$/, '');
  return there.host !== location.host && ['Its dashboard is probably at ', h('a', { href: there.href }, there.host), '. '];
}
