package compute

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/metad/metad/compute/protocol"
)

const (
	// leaderlessLeave is how long a worker that wants to leave waits for a leader before it exits anyway.
	leaderlessLeave = time.Second
	// tellEvery is how often such a worker logs what it waits for, and namedJobs how many jobs it names.
	tellEvery, namedJobs = 2 * time.Second, 10
)

// leave waits for the request to leave, and passes it on to metad. It returns if the worker should
// exit without waiting any longer for its Dismissal: at the limit, or when there is no leader.
func (d *dialer) leave(ctx context.Context, request <-chan struct{}, limit time.Duration) {
	select {
	case <-request:
	case <-ctx.Done():
		return
	}
	d.worker.log.Info("leaving; waiting for the actors to move", "limit", limit)
	d.worker.update((*protocol.Machine).Leave)
	// The last quarter of the limit is for moving the actors whose state has not been copied by then.
	deadline, hurry := time.After(limit), time.After(limit-limit/4)
	// Checks are counted, and not timed, so that a pause of this process is not taken for a time without a leader.
	const checks = 10
	check, tell := time.Tick(leaderlessLeave/checks), time.Tick(tellEvery)
	for missed := 0; missed < checks; {
		select {
		case <-check:
			if missed++; d.attached.Load() {
				missed = 0
			}
		case <-tell:
			d.worker.log.Info("still leaving", d.worker.stillHere())
		case <-hurry:
			d.worker.update((*protocol.Machine).LeaveSoon)
		case <-deadline:
			d.worker.log.Warn("left before the actors had moved", "limit", limit, d.worker.stillHere())
			return
		case <-ctx.Done():
			return
		}
	}
	d.worker.log.Warn("left with no leader to move the actors")
}

// stillHere says, for a log line, which jobs a leaving worker has and why.
func (w *worker) stillHere() slog.Attr {
	w.mu.Lock()
	defer w.mu.Unlock()
	jobs := w.machine.JobNames()
	if len(jobs) > namedJobs {
		jobs = append(jobs[:namedJobs], "...")
	}
	return slog.Group("", "jobs", strings.Join(jobs, ","), "waiting_for", cmp.Or(w.machine.Waiting(), "metad to move them"))
}
