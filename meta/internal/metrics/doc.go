// Package metrics shows a daemon to Prometheus.
//
// A Meter counts what happens while the daemon leads: checkpoints, reschedules, recoveries and
// commits. Its counts last for the process, across terms. The gauges are read from the leader's
// latest view at each scrape, so they cost nothing in between, and a standby has none of the
// cluster's: a sum over all daemons counts each worker and job once.
//
// The series that name a job, a fragment or a worker have a cap, and one whose figure is unknown is
// left out. Every other label has a fixed set of values, all present from the start. Each daemon has
// a registry of its own, so several can share a process.
package metrics
