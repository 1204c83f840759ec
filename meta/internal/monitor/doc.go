// Package monitor keeps what workers measure, and a short history of each job's load and checkpoints.
// The arithmetic is in package load.
//
// All of it is in memory, and none of it runs on the coordinator's goroutine: a report is taken on the
// goroutine of its worker's stream, under a lock for each job. What is kept is bounded by the catalog,
// since a report about an actor or a split that the catalog does not have is counted and dropped. The
// figures of single vnodes have a bound of their own.
package monitor
