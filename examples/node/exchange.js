// Barriers between nodes: "Barriers" in docs/protocol.md. This wire is the engine's own.
//
//   POST /JOB/RUN/LINK/EPOCH   a barrier
//   GET  /                     the jobs on this node, as JSON
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

const nameOf = ({ edge, from }) => `${edge.fromFragmentId}-${edge.toFragmentId}-${from}`;

// An inlet has the last epoch to come by a link, and wakes the fragment that waits for it.
function inletOf(job, name) {
  if (!job.inlets.has(name)) job.inlets.set(name, { epoch: 0n, wake() {} });
  return job.inlets.get(name);
}

export class Exchange {
  peers = new Map(); // Addresses, by worker id.

  // listen serves a worker's peers, and returns the address.
  async listen(worker) {
    const server = createServer((request, response) => {
      if (request.method === 'GET') return response.end(JSON.stringify([...worker.jobs.values()].map(describe)));
      const [, jobId, run, name, epoch] = request.url.match(/^\/(\d+)\/(\d+)\/([\d-]+)\/(\d+)$/) ?? [];
      const job = worker.jobs.get(Number(jobId));
      if (!job || job.run !== run) return response.writeHead(409).end(); // The sender is a zombie.
      const inlet = inletOf(job, name);
      if (BigInt(epoch) > inlet.epoch) inlet.epoch = BigInt(epoch);
      inlet.wake();
      response.end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    return `127.0.0.1:${server.address().port}`;
  }

  // receive waits for the job's current barrier, which may have overtaken metad's item.
  async receive(job, link) {
    const inlet = inletOf(job, nameOf(link));
    while (inlet.epoch < job.epoch) await new Promise(resolve => (inlet.wake = resolve));
  }

  // forward sends the job's current barrier until it has arrived. If the peer is dead, metad stops the job.
  async forward(job, link) {
    const { epoch } = job;
    const url = `http://${this.peers.get(link.to)}/${link.edge.toJobId}/${link.edge.run}/${nameOf(link)}/${epoch}`;
    while (!job.dropped && job.committed < epoch) {
      if (await fetch(url, { method: 'POST' }).then(response => response.ok, () => false)) return;
      await sleep(50);
    }
  }
}

function describe({ id, epoch, committed, plan }) {
  return { id, inBarrier: epoch > committed, fragments: plan?.hosted() ?? [] };
}
