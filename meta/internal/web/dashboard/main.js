// The dashboard starts here: the address after # picks the page.
//
// A page is a function that fills its root and keeps it current until its signal aborts. It draws by
// describing all of itself again, which lib/dom.js turns into the few edits needed. The pages are
// made of parts/, and both stand on lib/.

import { h } from './lib/dom.js';
import { eventsPage } from './pages/events.js';
import { jobPage } from './pages/job.js';
import { jobsPage } from './pages/jobs.js';
import { overviewPage } from './pages/overview.js';
import { workersPage } from './pages/workers.js';
import { followLeader } from './parts/leader.js';

const lists = new Map([['jobs', jobsPage], ['workers', workersPage], ['events', eventsPage]]);
let visit;

function route() {
  visit?.abort();
  visit = new AbortController();
  const [path, query] = location.hash.split('?');
  const [, section = '', job, fragment] = path.split('/').map(decode);
  const root = h('div.page');
  document.querySelector('main').replaceChildren(root);
  document.title = [job, section, 'metad'].filter(Boolean).join(' · ');
  for (const link of document.querySelectorAll('#top nav a')) {
    link.ariaCurrent = link.hash === `#/${section}` ? 'page' : null;
  }
  const page = section === 'jobs' && job ? jobPage : lists.get(section) ?? overviewPage;
  page(root, visit.signal, { job, fragment, filter: new URLSearchParams(query).get('filter') ?? '' });
}

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // a stray % is no one's name, and the page will say so
  }
}

addEventListener('hashchange', route);
// Nothing that a page has gathered holds for another cluster, so the page starts again.
followLeader(route);
route();
