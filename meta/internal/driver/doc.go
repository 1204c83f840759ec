// Package driver performs the coordinator's effects. It decides only whether this daemon should lead.
//
// A Seat stands for election, and runs a Term each time it wins. It keeps out while its certificate is
// not valid, and yields if workers reach a standby and not it.
//
// A term is one goroutine that feeds
// the coordinator all the events that have queued up, and hands each effect to another goroutine:
// writes to the one that commits, messages to each stream's own, answers to the callers'. So a slow
// store or a frozen worker never delays the next event.
//
// Readers load the latest immutable view, and never wait for a write. Every queue is bounded: events
// hold back their senders, and a worker that falls too far behind is cut off, to attach again.
package driver
