package operator

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

// LagSource is engine.LagSource, which documents it.
type LagSource interface {
	Source
	LagUnit() compute.LagUnit
	Lag(id string, data []byte, offset int64) (lag uint64, known bool)
}

// progress is the part of a split that is measured while it is read.
type progress struct {
	offset  atomic.Int64
	records atomic.Int64 // Since the last report.
	opened  atomic.Bool
	// unopenedLag belongs to Measure. It spares asking again about each of the many files that wait their turn.
	unopenedLag *uint64
}

// Measure implements MeasuredTask.
func (t *readTask) Measure(_ workerslot.Actor, load *compute.ActorLoad) {
	t.mu.Lock()
	held := maps.Clone(t.held)
	t.mu.Unlock()
	source, lags := t.source.(LagSource)
	if lags {
		load.LagUnit = source.LagUnit()
	}
	for _, id := range slices.Sorted(maps.Keys(held)) {
		measured := compute.SplitLoad{ID: id, Load: float32(held[id].records.Swap(0))}
		if load.LagUnit != 0 {
			measured.Lag = held[id].lag(source)
		}
		load.Splits = append(load.Splits, measured)
	}
}

func (s *split) lag(source LagSource) *uint64 {
	switch {
	case s.done:
		return new(uint64)
	case s.unopenedLag != nil && !s.opened.Load():
		return s.unopenedLag
	}
	lag, known := source.Lag(s.id, s.data, s.offset.Load())
	if !known {
		return nil
	}
	s.unopenedLag = &lag
	return &lag
}

func (*files) LagUnit() compute.LagUnit { return compute.LagBytes }

// Lag is rough for a file in a wide encoding, whose offset counts the bytes after decoding.
func (f *files) Lag(_ string, path []byte, offset int64) (uint64, bool) {
	info, err := f.root.Stat(string(path))
	if err != nil {
		return 0, false
	}
	return uint64(max(info.Size()-offset, 0)), true
}

// LagUnit is none for endless splits, which have no end to be behind.
func (s sequence) LagUnit() compute.LagUnit {
	if s.records == 0 {
		return 0
	}
	return compute.LagMessages
}

func (s sequence) Lag(_ string, _ []byte, offset int64) (uint64, bool) {
	return uint64(max(s.records-offset, 0)), true
}
