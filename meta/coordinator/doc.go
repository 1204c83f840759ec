// Package coordinator makes every decision of a metad leader, as a state machine: Step takes the
// time and some events, and returns effects. It has no goroutine, clock, socket or store, and the
// same inputs give the same effects, so a simulator can run it as the daemon does.
//
// It keeps two catalogs. Decisions edit and read the head. The durable one follows as batches of
// those edits are stored, and is all that readers see. Nothing that depends on an edit, be it an
// order to a worker or an answer to a caller, leaves before that edit is durable. A write never
// fails: it lands, or the term is over and the coordinator is thrown away.
//
// A dataflow does one round at a time: a checkpoint, a change, a rebuild, or its adoption by a new
// leader. A round is a list of stages, each of which waits for the store or for the workers (see
// round.go). What a stage sends can be sent again, and that is all that a reconnection needs.
// Requests wait in one queue for their dataflows to be idle, and are planned when their turn comes.
//
// It is one of metad's own layers. Engines and clients need only the api and compute packages.
package coordinator
