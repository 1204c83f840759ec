// A minimal compute node, written from docs/protocol.md and the .proto files.
//
//   npm ci
//   node main.js --name n1 [--addr HOST:PORT,HOST:PORT] [--parallelism 2]
//
// It runs any graph of `pass` fragments. It has no sources, so barriers are all that
// flows: between nodes, over HTTP. Any daemon at --addr leads it to the leader. SIGINT or
// SIGTERM moves its actors away before it exits.
import { parseArgs } from 'node:util';
import { Exchange } from './exchange.js';
import { stayAttached } from './session.js';
import { Worker } from './worker.js';

const { values: flags } = parseArgs({
  options: {
    name: { type: 'string', default: '' },
    addr: { type: 'string', default: '127.0.0.1:5690' },
    parallelism: { type: 'string', default: '2' },
  },
});

const exchange = new Exchange();
const worker = new Worker(exchange);
const address = await exchange.listen(worker);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => worker.leave());

const identity = { name: flags.name, address, parallelism: Number(flags.parallelism) };
const dismissal = await stayAttached(flags.addr.split(','), identity, worker);
console.error(`${flags.name}: dismissed: ${dismissal.message || dismissal.reason}`);
process.exit(dismissal.reason === 'REASON_LEFT' ? 0 : 1);
