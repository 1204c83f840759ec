// Package flow runs dataflows: sets of jobs, joined by edges, that pass barriers, fail and restart
// together. Workers know only jobs, so merging or splitting dataflows takes no message.
//
// A dataflow has a health (health.go), and does at most one operation at a time:
//
//	checkpoint   barrier, commit, notice
//	savepoint    the same, and the commit stores a savepoint
//	change       reserve, prepare, barrier, commit, confirmation
//	halt         the same, but the actors end at the barrier
//	cutoff       confirmation of the committed epoch; then the actors are stopped
//	trial        reserve, prepare; then all is discarded
//	rebuild      reserve, prepare, start
//	adoption     report, confirmation
//
// Each is a type of its own. A round (round.go) takes an operation through its stages,
// and each stage waits for the store or for the workers. What a stage sends can be sent again, and
// that is all that a reconnection needs.
//
// Checkpoints, rebuilds, adoptions and the halt of a finished job begin by themselves. The rest are
// begun by a caller, which has claimed the dataflows first, and which hears how they end. The package
// knows nothing of requests or of scaling policy: it leaves notices for those who care.
package flow
