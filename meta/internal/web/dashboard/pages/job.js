// One job: how it is, its graph, and each fragment's vnodes, which can be rescheduled from here.

import { getJob, listWorkers, watchJob } from '../lib/api.js';
import { h, update } from '../lib/dom.js';
import { count, number, word } from '../lib/format.js';
import { repeat } from '../lib/repeat.js';
import { Roster, badge, card, notice, refusal } from '../parts/basics.js';
import { Editor } from '../parts/editor.js';
import { graph } from '../parts/graph.js';
import { Mapping, legend, strip } from '../parts/strip.js';
import { Pager } from '../parts/table.js';
import { checkpointAge, troublesOf } from './jobs.js';

export function jobPage(root, signal, { job: ref, fragment }) {
  const page = new JobPage(root, ref, fragment);
  repeat(signal, (wanted) => page.follow(wanted), (error) => error.passing || page.fail(error));
  repeat(signal, async (wanted) => page.setWorkers(await listWorkers(wanted)));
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
  #linked; // the fragment that the address names, until it has been opened
  #summary; // the job as of its last checkpoint, without fragments
  #job; // the job as of its last change
  #editor;

  constructor(root, ref, fragment) {
    [this.#ref, this.#linked] = [ref, fragment];
    root.append(this.#top, this.#body);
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

  #setJob(job) {
    this.#job = job;
    this.#mappings = new Map(job.fragments.map((f) => [f.id, new Mapping(f, job.vnode_count, this.#mappings.get(f.id))]));
    const edited = this.#mappings.get(this.#editor?.draft.fragmentId);
    if (edited) this.#editor.draft.rebase(edited.shares);
    else this.#editor = undefined;
    const linked = job.fragments.find((f) => f.name === this.#linked);
    this.#linked = undefined;
    this.drawSummary();
    if (linked) this.#jumpTo(linked);
    else this.draw();
  }

  setWorkers(workers) {
    this.#roster = new Roster(workers);
    this.draw();
  }

  fail(error) {
    this.#summary = this.#job = this.#editor = undefined;
    update(this.#top, refusal(error), h('p', h('a', { href: '#/jobs' }, 'All jobs')));
    update(this.#body);
  }

  #open(fragment) {
    this.#editor = fragment && new Editor(fragment, this.#mappings.get(fragment.id), () => this.draw());
    history.replaceState(null, '', ['#/jobs', ...[this.#ref, fragment?.name].filter(Boolean).map(encodeURIComponent)].join('/'));
    this.draw();
  }

  #jumpTo(fragment) {
    this.#pager.reveal(this.#job.fragments.indexOf(fragment));
    this.#open(fragment);
    this.#body.querySelector('.fragment.open').scrollIntoView({ block: 'nearest' });
  }

  drawSummary() {
    if (this.#summary) update(this.#top, summary(this.#summary, this.#roster));
  }

  draw() {
    if (!this.#job) return;
    const { fragments, vnode_count: vnodes } = this.#job;
    const { shown, search, footer } = this.#pager.cut(fragments);
    const selected = this.#editor?.draft.fragmentId;
    update(this.#body,
      h('section.card', graph(this.#job, { mappings: this.#mappings, selected, select: (f) => this.#jumpTo(f) })),
      card(['Vnodes ', h('span.quiet', `0 to ${number(vnodes - 1)}, by worker`)],
        [legend(shown.map((f) => this.#mappings.get(f.id)), this.#roster), fragments.length > this.#pager.size && search],
        h('div', shown.map((f) => this.#row(f, f.id === selected))),
        footer));
  }

  #row(fragment, open) {
    const source = this.#summary.sources.find((s) => s.fragment_id === fragment.id);
    const policy = fragment.distribution === 'DISTRIBUTION_SINGLE' ? 'single' : fragment.parallelism.replace(/^\d+$/, 'fixed');
    return h(open ? 'div.fragment.open' : 'div.fragment', { 'data-fragment': fragment.name },
      h('div.about',
        h('strong.name', { title: fragment.name }, fragment.name),
        h('span.quiet', `${count(fragment.actors.length, 'actor')} · ${policy}`),
        source && h('span.quiet', progress(source))),
      strip(this.#mappings.get(fragment.id), this.#roster),
      h('button.toggle', { 'aria-expanded': String(open), onclick: () => this.#open(open ? undefined : fragment) }, open ? 'Close' : 'Reschedule'),
      open && this.#editor.view(this.#job, this.#roster));
  }
}

function progress({ phase, splits_assigned: assigned, splits_finished: finished }) {
  return word(phase) === 'waiting' ? 'waits its turn' : `${count(assigned, 'split')} open, ${number(finished)} done`;
}

function summary(job, roster) {
  const fact = (name, value) => h('div', h('dt', name), h('dd', value));
  const troubles = troublesOf(job, (id) => roster.name(id));
  return [
    h('header.title', h('h1', job.name), badge(job.state),
      h('dl.facts',
        fact('Checkpoint', checkpointAge(job)),
        fact('Epoch', job.committed_epoch),
        fact('Actors', number(job.actor_count)),
        fact('Parallelism', job.parallelism),
        fact('Restarts', number(job.restarts)))),
    troubles.map((trouble) => notice('warn', trouble)),
    job.last_error !== '' && !troubles.includes(job.last_error) && notice('plain', ['Last error: ', job.last_error]),
  ];
}
