package playground

import "os"

const slowFile = "slow.yaml"

// slowJob has a bottleneck to look at, which the word count at a pace for play has not. It uses next to no CPU.
const slowJob = `# Each record costs a call of 5 ms, so "call" holds "read" back. With only 12 keys, some of
# its actors get more than others. See metad top slow, and then metad rebalance slow --by load.
name: slow
parallelism: 6
fragments:
  - {name: read,  operator: sequence, source: true, parallelism: 1, config: {keys: 12}}
  - {name: call,  operator: delay, config: {each: 5ms}}
  - {name: count, operator: count}
edges:
  - {from: read, to: call}
  - {from: call, to: count}
`

// offerSlowJob writes that job's file, unless the folder has a file of its name.
func (f *folder) offerSlowJob() error {
	if f.has(slowFile) {
		return nil
	}
	return os.WriteFile(f.join(slowFile), []byte(slowJob), 0o644)
}
