// Package reviews asks workers what they think of a plan, before the plan is accepted.
//
// Operators and configs are opaque to metad, so only an engine can say that an update would lose a
// fragment's state, or that a suspended job could not run with other layouts. A review takes no part in
// a dataflow's one operation: it holds up no checkpoint, stores nothing, and serves a dry run as well.
//
// One worker's verdict settles a question. The job's hosts are asked in turn, until one answers.
package reviews
