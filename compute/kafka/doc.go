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
//   - Offsets are in the engine's checkpoints, with the topic's id and the leader's epoch.
//     There is no consumer group.
//   - It is the job's error if messages expire before they are read, if the topic is
//     deleted and made again, or if a log is truncated below its offset. With skip_lost in
//     its config, the source logs a warning with package slog and goes on instead.
//   - It is the job's error, too, if a partition cannot be fetched for 30 seconds.
//
// Each split that is being read has its own client, and so its own connections.
package kafka
