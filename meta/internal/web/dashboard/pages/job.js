// One job: how it is, where its load is, and each fragment's vnodes, which can be rescheduled from here.

import { getJob, getJobLoad, listCheckpoints, listSavepoints, listWorkers, watchJob } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { count, number, word } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { jobActions } from '../parts/action.js';
import { Roster, assignColors, card, notice, refusal } from '../parts/basics.js';
import { Editor } from '../parts/editor.js';
import { actorTable, figures, findings, histograms } from '../parts/fragment.js';
import { graph } from '../parts/graph.js';
import { histories } from '../parts/history.js';
import { savepointCard } from '../parts/savepoints.js';
import { checkpointAge, jobBadges, pastError, troublesOf, warmingOf } from '../parts/states.js';
import { Mapping, legend, strip } from '../parts/strip.js';
import { Pager } from '../parts/table.js';

// A job with more vnodes than this, over all its fragments, is shown without histograms.
const mostVnodes = 300_000;

export function jobPage(root, signal, { job: ref, fragment }) {
  const page = new JobPage(root, ref, fragment, signal);
  repeat(signal, (wanted) => page.follow(wanted), (error) => error.passing || page.fail(error));
  repeat(signal, (wanted) => page.readWorkers(wanted));
  page.jobRead.then(() => repeat(signal, (wanted) => page.readLoad(wanted)));
  // The summary is drawn by the clock: checkpoints may come by the hundred a second, or not at all.
  const clock = setInterval(() => page.drawSummary(), 250);
  signal.addEventListener('abort', () => clearInterval(clock));
}

class JobPage {
  #top = h('div.page');
  #body = h('div.page');
  #roster = new Roster();
  #mappings = new Map();
  #pager = new Pager({ noun: 'fragments', size: 10, text: (f) => `${f.name} ${f.operator}`, redraw: () => this.draw() });
  #ref;
  #signal;
  #linked; // the fragment that the address names, until it has been opened
  #summary; // the job as of its last checkpoint, without fragments
  #job; // the job as of its last change
  #load;
  #checkpoints = [];
  #savepoints = [];
  #jobRead = Promise.withResolvers();
  #editors = new Map(); // by fragment id: a draft lasts while another fragment is looked at
  #selected; // the id of the fragment whose editor shows
  #detailed = new Set(); // the ids of the fragments whose actors are listed

  constructor(root, ref, fragment, signal) {
    [this.#ref, this.#linked, this.#signal] = [ref, fragment, signal];
    root.append(this.#top, this.#body);
  }

  /** Resolves once the job has been read. Its size decides how much of its load to ask for. */
  get jobRead() {
    return this.#jobRead.promise;
  }

  async follow(signal) {
    for await (const summary of watchJob(this.#ref, signal)) {
      this.#summary = summary;
      // A summary can be older than the job, which was asked for after it.
      if (summary.id !== this.#job?.id || Number(summary.revision) > Number(this.#job.revision)) {
        this.#setJob(await getJob(summary.id, signal));
      }
    }
  }

  async readWorkers(signal) {
    const workers = await listWorkers(signal);
    assignColors(workers);
    this.#roster = new Roster(workers);
    this.draw();
  }

  async readLoad(signal) {
    if (!this.#job) return;
    const { id, fragments, vnode_count: vnodes } = this.#job;
    [this.#load, this.#checkpoints, this.#savepoints] = await Promise.all([
      getJobLoad(id, fragments.length * vnodes <= mostVnodes, signal), listCheckpoints(id, signal), listSavepoints(id, signal),
    ]);
    this.draw();
  }

  #setJob(job) {
    this.#job = job;
    this.#jobRead.resolve();
    this.#mappings = new Map(job.fragments.map((f) => [f.id, new Mapping(f, job.vnode_count, this.#mappings.get(f.id))]));
    for (const [id, editor] of this.#editors) {
      if (this.#mappings.has(id) && this.#movable) editor.draft.rebase(this.#mappings.get(id));
      else this.#editors.delete(id);
    }
    const linked = job.fragments.find((f) => f.name === this.#linked);
    this.#linked = undefined;
    this.drawSummary();
    if (linked) this.#jumpTo(linked);
    else this.draw();
  }

  fail(error) {
    this.#summary = this.#job = this.#load = undefined;
    this.#editors.clear();
    update(this.#top, refusal(error), h('p', h('a', { href: '#/jobs' }, 'All jobs')));
    update(this.#body);
  }

  get #movable() {
    return word(this.#job.state) !== 'finished';
  }

  #select(fragment) {
    this.#selected = fragment?.id;
    if (fragment && this.#movable && !this.#editors.has(fragment.id)) {
      this.#editors.set(fragment.id, new Editor(fragment, this.#mappings.get(fragment.id), this.#signal, () => this.draw()));
    }
    history.replaceState(null, '', ['#/jobs', ...[this.#ref, fragment?.name].filter(Boolean).map(encodeURIComponent)].join('/'));
    this.draw();
  }

  #jumpTo(fragment) {
    this.#pager.reveal(this.#job.fragments.indexOf(fragment));
    this.#select(fragment);
    this.#body.querySelector('.fragment.open').scrollIntoView({ block: 'nearest' });
  }

  #toggleActors(id) {
    if (!this.#detailed.delete(id)) this.#detailed.add(id);
    this.draw();
  }

  drawSummary() {
    if (this.#summary) update(this.#top, summary(this.#summary, this.#roster, this.#signal));
  }

  draw() {
    if (!this.#job) return;
    const { fragments, vnode_count: vnodes } = this.#job;
    const { shown, search, footer } = this.#pager.cut(fragments);
    const load = this.#load?.id === this.#job.id && this.#load;
    const loads = load ? load.fragments : undefined;
    update(this.#body,
      load && findings(load, this.#roster),
      load && histories(load, this.#checkpoints, this.#roster),
      h('section.card', { 'data-key': 'graph' }, graph(this.#job, { mappings: this.#mappings, loads, selected: this.#selected, select: (f) => this.#jumpTo(f) })),
      h('div', { 'data-key': 'fragments' }, card(['Vnodes ', h('span.quiet', `0 to ${number(vnodes - 1)}, by worker`)],
        [legend(shown.map((f) => this.#mappings.get(f.id)), this.#roster), fragments.length > this.#pager.size && search],
        h('div', shown.map((f) => this.#row(f, loads?.get(f.id)))),
        footer)),
      load && h('div.savepoints', { 'data-key': 'savepoints' }, savepointCard(this.#summary, this.#savepoints, this.#signal)));
  }

  #row(fragment, load) {
    const { id } = fragment;
    const source = this.#summary.sources.find((s) => s.fragment_id === id);
    const policy = fragment.distribution === 'DISTRIBUTION_SINGLE' ? 'single' : fragment.parallelism.replace(/^\d+$/, 'fixed');
    const [open, detailed] = [id === this.#selected, this.#detailed.has(id)];
    return h(open ? 'div.fragment.open' : 'div.fragment', { 'data-key': id, 'data-fragment': fragment.name },
      h('div.about',
        h('strong.name', fragment.name),
        h('span.quiet', `${count(fragment.actors.length, 'actor')} · ${policy}`),
        source && h('span.quiet', progress(source)),
        load && h('span.figures', figures(load).map((text) => h('span', text)))),
      strip(this.#mappings.get(id), this.#roster, h('div', load && histograms(load, this.#job.vnode_count))),
      h('div.choices',
        h('button.details', { 'aria-expanded': String(detailed), onclick: () => this.#toggleActors(id) }, 'Actors'),
        this.#movable && h('button.toggle', { 'aria-expanded': String(open), onclick: () => this.#select(open ? undefined : fragment) }, open ? 'Close' : 'Reschedule')),
      detailed && actorTable(fragment, load, this.#roster),
      open && this.#editors.get(id)?.view(this.#job, this.#roster));
  }
}

function progress({ phase, splits_assigned: assigned, splits_finished: finished }) {
  return word(phase) === 'waiting' ? 'waits its turn' : `${count(assigned, 'split')} open, ${number(finished)} done`;
}

function summary(job, roster, signal) {
  const fact = (name, value) => h('div', h('dt', name), h('dd', value));
  return [
    h('header.title', h('h1', job.name), jobBadges(job), jobActions(job, signal),
      h('dl.facts',
        fact('Checkpoint', checkpointAge(job)),
        fact('Epoch', job.committed_epoch),
        fact('Actors', number(job.actor_count)),
        fact('Parallelism', job.parallelism),
        job.balance === 'BALANCE_LOAD' && fact('Balance', 'load'),
        fact('Restarts', number(job.restarts)))),
    troublesOf(job, (id) => roster.name(id)).map((trouble) => notice('warn', trouble)),
    [warmingOf(job), pastError(job)].filter(Boolean).map((text) => notice('plain', text)),
  ];
}
