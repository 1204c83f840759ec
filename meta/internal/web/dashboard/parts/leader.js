// The top of every page: who leads, and what needs attention.

import { getStatus, listJobs } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { moment, number } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { jobLink, notice, refusal } from './basics.js';
import { troublesOf } from './states.js';

const mostNamed = 5;
// The daemon's warnings about jobs in trouble cannot link to them. The banner has one notice in their place.
const aboutJobs = (warning) => /metad job list$|^job \S+ has waited /.test(warning);

const leader = document.querySelector('#leader');
const banner = document.querySelector('#banner');

let last; // the last status
let lastAnswered;
let troubled = [];

/** Keeps the top of the page current. It calls replaced when the daemon turns out to serve another cluster. */
export function followLeader(replaced) {
  const forever = new AbortController().signal;
  repeat(forever, async (signal) => {
    const status = await getStatus(signal);
    // A cluster that was restored from a backup may keep its id, but has gone back.
    if (last && (status.cluster_id !== last.cluster_id || Number(status.revision) < Number(last.revision))) {
      troubled = [];
      replaced();
    }
    [last, lastAnswered] = [status, Date.now()];
    showStatus(status);
  }, showTrouble);
  repeat(forever, async (signal) => {
    troubled = last?.warnings.some(aboutJobs) ? (await listJobs(signal)).filter((job) => troublesOf(job).length > 0) : [];
    if (last && !document.body.classList.contains('stale')) showStatus(last);
  });
}

function showStatus(status) {
  document.body.classList.remove('stale');
  update(leader, h('span.lamp.good'), h('span', status.leader), h('span.quiet', `term ${status.term} · revision ${status.revision}`));
  const named = status.warnings.some(aboutJobs) && troubled.length > 0;
  update(banner,
    named && notice('warn', [
      'In trouble: ', troubled.slice(0, mostNamed).map((job, i) => [i > 0 && ', ', jobLink(job)]),
      troubled.length > mostNamed && [' and ', h('a', { href: '#/jobs' }, `${number(troubled.length - mostNamed)} more`)],
    ], troubled.length === 1 && troublesOf(troubled[0])[0]),
    status.warnings.filter((warning) => !aboutJobs(warning)).map((warning) => notice('warn', warning)));
}

function showTrouble(error) {
  document.body.classList.add('stale');
  if (error.leader) {
    update(leader, h('span.lamp.warn'), h('span', 'standby'));
    update(banner, notice('warn', ['This daemon is a standby, and cannot reach the leader, ', h('strong', error.leader), '.'],
      'The page keeps trying.'));
  } else if (error.code === 'UNREACHABLE') {
    update(leader, h('span.lamp.bad'), h('span', 'no answer'));
    update(banner, notice('bad', 'The daemon does not answer.', `${lastAnswered ? `What is shown is as of ${moment(lastAnswered)}. ` : ''}The page keeps trying.`));
  } else {
    update(leader, h('span.lamp.bad'), h('span', error.passing ? 'no leader' : 'refused'));
    update(banner, refusal(error));
  }
}
