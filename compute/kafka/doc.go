// Package kafka is a source and a sink for the reference engine, in a package of its own so that
// only programs that want them link franz-go:
//
//	engine.Config{
//		Sources:   map[string]engine.NewSource{"kafka": kafka.New},
//		Operators: map[string]engine.Operator{"kafka_sink": kafka.Sink()},
//	}
//
// The config of each has a topic, and brokers: a list of host:port, or one string with commas.
// It may also have tls and sasl. The manual's page on Kafka lists every field.
//
// # The source
//
//   - Each partition is an endless split, and partitions added later are picked up.
//   - Each message's value is a record, from the earliest one on unless the config has a start.
//     With read_keys, the record has the message's key. Tombstones and the messages of aborted
//     transactions are skipped.
//   - Offsets are in the engine's checkpoints, with the topic's id and the leader's epoch.
//     There is no consumer group.
//   - It is the job's error if messages expire before they are read, if the topic is
//     deleted and made again, or if a log is truncated below its offset. With skip_lost in
//     its config, the source logs a warning with package slog and goes on instead.
//   - It is the job's error, too, if a partition cannot be fetched for 30 seconds.
//
// # The sink
//
//   - A reader of committed data sees each record once, after its epoch has committed.
//   - An epoch's records wait in its checkpoint, so an outage of any length loses none.
//   - Each actor's share is written in one transaction, which also commits the epoch as the offset of a
//     consumer group. Whoever is given the same records again after a failure finds that, and skips them.
//
// Each split that is being read, and each actor that writes, has its own client, and so its own connections.
package kafka
