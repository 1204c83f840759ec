package storage

import (
	"context"
	"sync/atomic"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
)

// choosy is a source of silent splits that does what the engine's own do not: it prefers a worker,
// and withdraws a split.
type choosy struct{}

func newChoosy([]byte) (engine.Source, error) { return choosy{}, nil }

func (choosy) List(context.Context, []byte, int) (compute.Listing, error) {
	return compute.Listing{
		Splits:    []compute.Split{{ID: "preferring", Endless: true, PreferredWorker: "w2"}, {ID: "withdrawn", Endless: true}},
		Withdrawn: []string{"withdrawn"},
	}, nil
}

func (choosy) Open(string, []byte, int64) (engine.Reader, error) { return silence{}, nil }

type silence struct{}

func (silence) Read(int, func([]byte)) (int64, error) { return 0, nil }
func (silence) Endless() bool                         { return true }
func (silence) Close()                                {}

// splits returns the workers of a job's splits, by split.
func (s *site) splits(job string) map[string]uint32 {
	workers := map[string]uint32{}
	for _, a := range s.Job(job).GetFragments()[0].GetActors() {
		for _, id := range a.GetSplits() {
			workers[id] = a.GetWorkerId()
		}
	}
	return workers
}

// fussy builds choosy sources, each after a check that may fail or hang.
type fussy struct{ check atomic.Pointer[func() error] }

func (f *fussy) build([]byte) (engine.Source, error) {
	if check := f.check.Load(); check != nil {
		return choosy{}, (*check)()
	}
	return choosy{}, nil
}
