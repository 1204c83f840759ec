package api

import (
	"context"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

// idle is an engine, and each of its jobs, that does nothing but call the hooks that it has.
type idle struct {
	host    *compute.Host
	prepare func(context.Context, *compute.Host, *compute.Change) error
	barrier func(context.Context, *compute.Host) error
	busy    func() []workerslot.ActorID
}

func (e idle) Open(_ context.Context, host *compute.Host) (compute.Job, error) {
	e.host = host
	return e, nil
}

func (e idle) Prepare(ctx context.Context, change *compute.Change) error {
	if e.prepare == nil {
		return nil
	}
	return e.prepare(ctx, e.host, change)
}

func (e idle) Barrier(ctx context.Context, _ compute.Barrier) error {
	if e.barrier == nil {
		return nil
	}
	return e.barrier(ctx, e.host)
}

func (e idle) Busy() []workerslot.ActorID {
	if e.busy == nil {
		return nil
	}
	return e.busy()
}

func (idle) Abort()                                                   {}
func (idle) Commit(context.Context, compute.Commit) error             { return nil }
func (idle) Forget(context.Context, string, compute.FragmentID) error { return nil }
