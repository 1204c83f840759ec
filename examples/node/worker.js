// The items and their answers: "A job on a worker" in docs/protocol.md.
import { Plan } from './plan.js';

export class Worker {
  id = 0;
  jobs = new Map();
  #exchange;
  #send; // Undefined between streams: metad asks again for the answers that it lacks.
  #leaving = false;

  constructor(exchange) {
    this.#exchange = exchange;
  }

  hosted() {
    return [...this.jobs.values()].map(job => ({
      jobId: job.id, run: job.run, epoch: String(job.epoch), committedEpoch: String(job.committed), epochHasChange: job.hasChange,
      stopping: job.plan?.stop, preparedChangeId: job.prepared?.changeId,
    }));
  }

  // No records flow here, so every count is 0. An engine with work to do would add busySeconds, vnodeLoads and so on.
  load() {
    const jobs = [...this.jobs.values()].filter(job => job.plan).map(job => {
      const began = job.measuredSince;
      job.measuredSince = performance.now();
      const actors = job.plan.hosted().flatMap(f => f.actors.map(({ id }) => ({ fragmentId: f.id, actorId: id, recordsIn: 0, recordsOut: 0 })));
      return { jobId: job.id, run: job.run, seconds: (job.measuredSince - began) / 1000, actors };
    });
    return { jobs: jobs.filter(({ seconds }) => seconds >= 0.001) };
  }

  welcome(id, send) {
    if (id !== this.id) for (const jobId of this.jobs.keys()) this.#drop(jobId);
    this.id = id;
    this.#send = send;
    if (this.#leaving) this.leave();
  }

  detach() {
    this.#send = undefined;
  }

  leave() {
    this.#leaving = true;
    this.#send?.({ leaving: true });
  }

  step({ peers, items }) {
    for (const { workerId, address } of peers) this.#exchange.peers.set(workerId, address);
    for (const item of items) {
      const body = item[item.kind];
      switch (item.kind) {
        case 'prepare': this.#prepare(body); break;
        case 'abort': this.#abort(body); break;
        case 'barrier': for (const id of body.jobIds) this.#barrier(this.jobs.get(id), body); break;
        case 'commit': this.#commit(body); break;
        case 'start': this.#start(this.jobs.get(body.jobId), body); break;
        case 'stop': this.#drop(body.jobId); break;
        case 'forget': this.#send({ forgottenFragmentIds: body.fragmentIds }); break; // There is no state.
      }
    }
  }

  #prepare(prepare) {
    const { changeId, jobId, run } = prepare;
    if (this.jobs.get(jobId)?.run !== run) this.#drop(jobId);
    const foreign = [...prepare.fragments, ...prepare.nextFragments].find(f => f.source || !['', 'pass'].includes(f.operator));
    if (foreign) {
      this.#send({ prepared: [{ changeId, jobId, error: `fragment ${foreign.name}: this node runs only pass, and no source` }] });
      return;
    }
    const job = this.jobs.get(jobId) ?? { id: jobId, run, epoch: 0n, committed: 0n, hasChange: false, inlets: new Map() };
    this.jobs.set(jobId, job);
    job.prepared = { changeId, plan: new Plan(this.id, job.plan, prepare) };
    this.#send({ prepared: [{ changeId, jobId }] });
  }

  #abort({ changeId, jobId }) {
    const job = this.jobs.get(jobId);
    if (job?.prepared?.changeId !== changeId) return;
    job.prepared = undefined;
    if (!job.plan) this.#drop(jobId);
  }

  async #barrier(job, { epoch, previousEpoch, changeId }) {
    if (!job) return;
    if (BigInt(epoch) > job.epoch) {
      job.epoch = BigInt(epoch);
      job.committed = BigInt(previousEpoch);
      job.hasChange = changeId !== '0';
      job.passed = job.plan && this.#pass(job, job.plan);
      if (job.prepared?.changeId === changeId) switchPlans(job);
    }
    await job.passed;
    if (this.jobs.get(job.id) === job) this.#send?.({ acks: [{ epoch, jobIds: [job.id] }] });
  }

  // With no records to tell them apart, a fragment's actors on this worker pass a barrier together.
  #pass(job, plan) {
    return Promise.all(plan.hosted().map(async ({ id }) => {
      for (const link of plan.inputs(id)) await this.#exchange.receive(job, link);
      // An operator with state would save it here.
      for (const link of plan.outputs(id)) this.#exchange.forward(job, link);
    }));
  }

  #commit({ epoch, jobIds, confirm }) {
    for (const job of jobIds.map(id => this.jobs.get(id))) {
      if (!job?.plan || BigInt(epoch) <= job.committed) continue;
      job.committed = BigInt(epoch);
      if (job.plan.hosted().length === 0) this.#drop(job.id);
    }
    if (confirm) this.#send({ confirmations: [{ epoch, jobIds }] });
  }

  #start(job, { epoch }) {
    if (!job) return;
    if (!job.plan) {
      job.epoch = job.committed = BigInt(epoch);
      switchPlans(job);
    }
    this.#send({ confirmations: [{ epoch, jobIds: [job.id] }] });
  }

  #drop(id) {
    const job = this.jobs.get(id);
    if (job) job.dropped = true;
    this.jobs.delete(id);
  }
}

function switchPlans(job) {
  job.plan = job.prepared.plan;
  job.prepared = undefined;
  job.measuredSince = performance.now();
}
