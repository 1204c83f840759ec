// The stream to the leader: "Sessions" in docs/protocol.md.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import grpc from '@grpc/grpc-js';
import { fromJSON, loadSync } from '@grpc/proto-loader';

const definitions = loadSync('metad/v1/worker.proto', {
  includeDirs: [fileURLToPath(new URL('../../api', import.meta.url))],
  longs: String, enums: String, defaults: true, oneofs: true,
});
const { WorkerService } = grpc.loadPackageDefinition(definitions).metad.v1;

// As much of google.rpc.Status as leads to its ErrorDetail.
const { Status } = fromJSON({
  nested: {
    Status: { fields: { details: { id: 3, rule: 'repeated', type: 'Any' } } },
    Any: { fields: { value: { id: 2, type: 'bytes' } } },
  },
}, { defaults: true });

function leaderNamedIn(error) {
  const [status] = error.metadata.get('grpc-status-details-bin');
  const [detail] = status ? Status.deserialize(status).details : [];
  return detail && definitions['metad.v1.ErrorDetail'].deserialize(detail.value).leader;
}

// stayAttached serves one leader after another, and returns the Dismissal.
export async function stayAttached(addrs, identity, worker) {
  const processNonce = String(randomBytes(8).readBigUInt64LE() | 1n);
  let last = { clusterId: '', incarnation: '0', term: '0', silenceMs: 3000 }; // The last Welcome.

  // attach lasts as long as one stream. It returns the Dismissal or the leader's address, if it got either.
  async function attach(addr) {
    // A connection of its own has none of gRPC's back-off.
    const client = new WorkerService(addr, grpc.credentials.createInsecure(), { 'grpc.use_local_subchannel_pool': 1 });
    const stream = client.attach().on('error', () => {}); // The loop below meets the error.
    let watchdog = setTimeout(() => stream.cancel(), Math.min(last.silenceMs, 2000));
    let heartbeat, loads, parts = [];
    try {
      const { clusterId, incarnation, term } = last;
      stream.write({ hello: { ...identity, protocolVersion: 1, capabilities: ['load'], processNonce, clusterId, incarnation, term, jobs: worker.hosted() } });
      for await (const { kind, welcome, step, stepPart, dismissal } of stream) {
        if (kind === 'dismissal') return { dismissal };
        if (kind === 'welcome') {
          if (BigInt(welcome.term) < BigInt(term)) return;
          last = welcome;
          if (welcome.warning) console.error(`${identity.name}: ${welcome.warning}`);
          heartbeat = setInterval(() => stream.write({ report: {} }), welcome.heartbeatMs);
          if (welcome.capabilities.includes('load')) loads = setInterval(() => stream.write({ load: worker.load() }), welcome.loadIntervalMs);
          worker.welcome(welcome.workerId, report => stream.write({ report }));
          console.error(`${identity.name}: attached to ${addr} in term ${welcome.term}`);
        } else if (kind === 'step') {
          worker.step(step);
        } else if (kind === 'stepPart') {
          parts.push(stepPart.data);
          if (stepPart.last) worker.step(definitions['metad.v1.Step'].deserialize(Buffer.concat(parts.splice(0))));
        }
        clearTimeout(watchdog);
        watchdog = setTimeout(() => stream.cancel(), last.silenceMs);
      }
    } catch (error) {
      if (error.metadata === undefined) throw error; // Not a gRPC status, but a bug of ours.
      if (heartbeat) console.error(`${identity.name}: detached: ${error.message}`);
      return { leader: leaderNamedIn(error) };
    } finally {
      worker.detach();
      clearTimeout(watchdog);
      clearInterval(heartbeat);
      clearInterval(loads);
      stream.cancel();
      client.close();
    }
  }

  for (let turn = 0, end; ; ) {
    end = await attach(end?.leader || addrs[turn++ % addrs.length]);
    if (end?.dismissal) return end.dismissal;
    await sleep(50);
  }
}
