// Package coordinator makes every decision of a metad leader, as a state machine: Step takes the
// time and some events, and returns effects. It has no goroutine, clock, socket or store, and the
// same inputs give the same effects, so a simulator can run it as the daemon does.
//
// This package only routes events and gathers effects. The work is done by the packages under
// internal, each of which owns its state, and knows only those listed after it:
//
//	commands   what each kind of request means
//	control    the changes that nobody asks for
//	planning   from an intent to an accepted plan
//	warming    copies of state, made ahead of a change
//	reviews    what workers think of a plan
//	requests   the queue, claims on dataflows, receipts
//	flow       dataflows: their health, and their one operation at a time
//	splits     listing and delivery
//	retain     pins and tombstones
//	rewind     notices that the store has gone back in time
//	avoid      the workers that dataflows keep off
//	members    workers' streams, liveness and capabilities
//	wire       the outbox, and encoding
//	journal    the head and durable catalogs, ids, and what waits for a write
//
// It is one of metad's own layers. Engines and clients need only the api and compute packages.
package coordinator
