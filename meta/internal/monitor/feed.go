package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/load"
	"github.com/metad/metad/scale"
)

// A Feed hands the monitor's figures to the coordinator, as values that never change. Its methods are
// safe for concurrent use.
type Feed struct {
	monitor *Monitor
	deliver func(*scale.Load)
	// mu keeps the values in the order of their times.
	mu      sync.Mutex
	history scale.LoadHistory
}

// NewFeed returns a feed that passes its values to deliver.
func NewFeed(m *Monitor, deliver func(*scale.Load)) *Feed { return &Feed{monitor: m, deliver: deliver} }

// Run delivers the load once in each interval, until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	ticker := time.NewTicker(f.monitor.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f.Refresh()
		case <-ctx.Done():
			return
		}
	}
}

// Refresh delivers the load as it is now, if this daemon leads.
func (f *Feed) Refresh() {
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.monitor.latest()
	if c == nil {
		f.history = scale.LoadHistory{}
		return
	}
	measured := &scale.Load{At: time.Now(), Interval: f.monitor.interval, Fragments: map[catalog.FragmentID]*scale.FragmentLoad{}}
	reading := f.monitor.Read(c, measured.At)
	for j := range c.Jobs() {
		if j.State != catalog.Running {
			continue
		}
		for _, fragment := range j.Fragments {
			reading.visit(j, fragment, func(kept *load.Fragment) { measured.Fragments[fragment.ID] = kept.ForPlanning() })
		}
	}
	f.history.Add(c, measured)
	f.deliver(measured)
}
