package engine

import (
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/operator"
	"github.com/metad/metad/workerslot"
)

var (
	_ compute.LoadJob       = (*job)(nil)
	_ compute.SavedBytesJob = (*job)(nil)
)

func (j *job) Load(definition compute.Fragment, planned workerslot.Actor) compute.ActorLoad {
	found, ok := j.fragment(definition.ID).measured.Load(planned.ID)
	if !ok {
		return compute.ActorLoad{}
	}
	a := found.(*actor)
	load := a.meter.take(planned, definition.Source)
	if task, ok := a.task.(operator.MeasuredTask); ok {
		task.Measure(planned, &load)
	}
	return load
}

func (j *job) SavedBytes() uint64 {
	var sum uint64
	for _, f := range j.fragments {
		sum += f.saved.Swap(0)
	}
	return sum
}
