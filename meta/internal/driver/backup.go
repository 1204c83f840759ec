package driver

import (
	"context"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

// A write is a batch to store, and whether a snapshot is to follow it.
type write struct {
	batch    *catalog.Batch
	snapshot bool
}

// A Snapshot is the store between two commits. Engines keep the state of its committed epochs.
type Snapshot struct {
	Records []catalog.Record
	// Catalog is what the records hold.
	Catalog *catalog.Catalog

	err error
}

// Snapshot takes one. Commits wait while its records are read, and nothing else does.
func (t *Term) Snapshot(ctx context.Context, by string) (Snapshot, error) {
	taken := make(chan Snapshot, 1)
	t.mu.Lock()
	t.snapshots = append(t.snapshots, taken)
	t.mu.Unlock()
	t.post(coordinator.SnapshotWanted{By: by})
	select {
	case s := <-taken:
		return s, s.err
	case <-ctx.Done():
		return Snapshot{}, ctx.Err()
	case <-t.ctx.Done():
		return Snapshot{}, t.over()
	}
}

// takeSnapshot runs on the goroutine that commits, so the store is as the batch has left it.
func (t *Term) takeSnapshot(after *catalog.Batch) {
	t.mu.Lock()
	waiting := t.snapshots
	t.snapshots = nil
	t.mu.Unlock()
	if len(waiting) == 0 {
		return // the last one served them
	}
	s := Snapshot{Catalog: after.Catalog()}
	if s.Records, s.err = t.leadership.Load(t.ctx); s.err != nil {
		s.err = catalog.Refuse(catalog.ErrRetry, "check etcd, then try again", "%s", s.err.Error())
	}
	for _, taken := range waiting {
		taken <- s
	}
}
