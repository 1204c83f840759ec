// Package admin does to a cluster what its administrator would, and fails the test if it cannot.
//
// It works through the Go client, so the daemons may be in the test's process or in their own. Its
// methods are for the test's goroutine; the client's may be called from any.
package admin

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
)

// An Admin is a client that waits out any failover.
type Admin struct {
	*client.Client
	tb testing.TB
}

// New returns an Admin that lasts until the test ends.
func New(tb testing.TB, addrs ...string) *Admin {
	tb.Helper()
	return NewAs(tb, client.Credentials{}, addrs...)
}

// NewAs is New for a cluster that has TLS or tokens.
func NewAs(tb testing.TB, credentials client.Credentials, addrs ...string) *Admin {
	tb.Helper()
	c, err := client.New(addrs, client.WithPatience(await.Limit), client.WithDialOptions(credentials.DialOptions()...))
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = c.Close() })
	return &Admin{Client: c, tb: tb}
}

// Ctx returns the context for one call.
func (a *Admin) Ctx() context.Context { return await.Context(a.tb) }

// Must requires that a change succeeded: a.Must(a.Jobs.DropJob(a.Ctx(), request)).
func (a *Admin) Must(outcome *metadv1.Outcome, err error) *metadv1.Outcome {
	a.tb.Helper()
	require.NoError(a.tb, err)
	return outcome
}

// Create creates a job.
func (a *Admin) Create(spec *metadv1.JobSpec) *metadv1.Outcome {
	a.tb.Helper()
	return a.Must(a.Jobs.CreateJob(a.Ctx(), &metadv1.CreateJobRequest{Spec: spec}))
}

// Reschedule carries out a plan that is given as text.
func (a *Admin) Reschedule(plan string) *metadv1.Outcome {
	a.tb.Helper()
	return a.Must(a.Scale.Reschedule(a.Ctx(), &metadv1.RescheduleRequest{PlanText: plan}))
}

// Status returns the leader's status.
func (a *Admin) Status() *metadv1.Status {
	a.tb.Helper()
	status, err := a.Cluster.GetStatus(a.Ctx(), &metadv1.GetStatusRequest{})
	require.NoError(a.tb, err)
	return status
}

// Job returns a job with its fragments.
func (a *Admin) Job(name string) *metadv1.Job {
	a.tb.Helper()
	job, err := a.GetJob(a.Ctx(), name)
	require.NoError(a.tb, err)
	return job
}

// Workers returns all workers, in id order.
func (a *Admin) Workers() []*metadv1.Worker {
	a.tb.Helper()
	list, err := a.ListWorkers(a.Ctx())
	require.NoError(a.tb, err)
	return list.GetWorkers()
}

// Worker returns nil if no worker has that name.
func (a *Admin) Worker(name string) *metadv1.Worker {
	a.tb.Helper()
	return named(a.Workers(), name)
}

// Events returns the events of one kind, oldest first.
func (a *Admin) Events(kind string) (events []*metadv1.Event) {
	a.tb.Helper()
	for event, err := range a.ListEvents(a.Ctx(), 0, false) {
		require.NoError(a.tb, err)
		if event.GetKind() == kind {
			events = append(events, event)
		}
	}
	return events
}

// AwaitJob returns a job as it was when the condition held.
func (a *Admin) AwaitJob(name, what string, holds func(*metadv1.Job) bool) (job *metadv1.Job) {
	a.tb.Helper()
	await.That(a.tb, "job "+name+" "+what, func() bool {
		job = a.Job(name)
		return holds(job)
	})
	return job
}

// AwaitState waits until a job is in a state.
func (a *Admin) AwaitState(name string, state metadv1.JobState) *metadv1.Job {
	a.tb.Helper()
	return a.AwaitJob(name, "is "+state.String(), func(job *metadv1.Job) bool { return job.GetState() == state })
}

// AwaitCheckpoint waits until a job has committed a barrier that began after this call did.
func (a *Admin) AwaitCheckpoint(name string) *metadv1.Job {
	a.tb.Helper()
	job := a.Job(name)
	for range 2 { // the first may have been in flight
		last := job.GetCommittedEpoch()
		job = a.AwaitJob(name, "takes a checkpoint", func(job *metadv1.Job) bool { return job.GetCommittedEpoch() > last })
	}
	return job
}

// AwaitWorker returns a worker as it was when the condition held. Until it registers, it is nil.
func (a *Admin) AwaitWorker(name, what string, holds func(*metadv1.Worker) bool) (worker *metadv1.Worker) {
	a.tb.Helper()
	await.That(a.tb, "worker "+name+" "+what, func() bool {
		worker = a.Worker(name)
		return holds(worker)
	})
	return worker
}

// AwaitWorkerState waits until a worker is in a state.
func (a *Admin) AwaitWorkerState(name string, state metadv1.WorkerState) *metadv1.Worker {
	a.tb.Helper()
	return a.AwaitWorker(name, "is "+state.String(), func(w *metadv1.Worker) bool { return w.GetState() == state })
}

func named[T interface{ GetName() string }](all []T, name string) (found T) {
	if i := slices.IndexFunc(all, func(one T) bool { return one.GetName() == name }); i >= 0 {
		found = all[i]
	}
	return found
}
