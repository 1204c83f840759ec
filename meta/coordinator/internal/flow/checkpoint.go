package flow

import "github.com/metad/metad/catalog"

// A checkpoint passes a barrier, and stores its epoch.
type checkpoint struct{}

// A tick is the checkpoints that begin in one step. They share an epoch, and so one item to each worker.
type tick struct{ epoch catalog.Epoch }

func (f *Dataflow) beginCheckpoint(t *tick) {
	if t.epoch == 0 {
		t.epoch = catalog.Epoch(f.set.journal.Stamp())
	}
	r := &round{set: f.set, op: checkpoint{}, flows: []*Dataflow{f}, jobs: f.jobs, epoch: t.epoch}
	r.begin()
}

func (checkpoint) stages() []stage { return []stage{passing, committing, notifying} }

func (checkpoint) complete(r *round) {
	r.flows[0].judge()
	r.set.tally.Checkpoints = append(r.set.tally.Checkpoints, r.set.clock.Since(r.barrierAt))
}
