// Package kafka is a source for the reference engine, in a package of its own so that
// only programs that want it link franz-go:
//
//	engine.Config{Sources: map[string]engine.NewSource{"kafka": kafka.New}}
//
// Its config has a topic, and brokers: a list of host:port, or one string with commas.
//
//   - Each partition is an endless split, and partitions added later are picked up.
//   - Each message's value is a record, from the earliest one on. Tombstones and the
//     messages of aborted transactions are skipped.
//   - Offsets are in the engine's checkpoints. There is no consumer group.
//   - Messages that were deleted before they could be read are the job's error.
//
// Each split that is being read has its own client, and so its own connections.
package kafka
