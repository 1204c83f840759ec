package monitor

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/load"
	"github.com/metad/metad/workerslot"
)

const (
	// staleAfter is how many intervals a report counts for.
	staleAfter = 3
	// maxVNodes bounds the vnodes whose own figures are kept, at 8 bytes each, over all jobs.
	maxVNodes = 16 << 20
)

// A Monitor holds the load of one cluster. Its methods are safe for concurrent use.
type Monitor struct {
	interval time.Duration
	latest   func() *catalog.Catalog

	mu   sync.RWMutex
	jobs map[catalog.JobID]*record
	// vnodeRoom is what the records have left of maxVNodes.
	vnodeRoom atomic.Int64

	checkpoints       chan []coordinator.JobEpoch
	outdated, invalid atomic.Uint64
}

// New returns a monitor for workers that report at this interval. Latest returns the leader's latest
// catalog, or nil while this daemon does not lead.
func New(interval time.Duration, latest func() *catalog.Catalog) *Monitor {
	m := &Monitor{
		interval: interval, latest: latest,
		jobs: map[catalog.JobID]*record{}, checkpoints: make(chan []coordinator.JobEpoch, checkpointBacklog),
	}
	m.vnodeRoom.Store(maxVNodes)
	return m
}

// Interval returns how often workers should report.
func (m *Monitor) Interval() time.Duration { return m.interval }

// Run keeps the histories, and frees what is left of jobs that are gone, until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	ticker := time.NewTicker(m.interval)
	defer ticker.Stop()
	for {
		select {
		case checkpoints := <-m.checkpoints:
			m.addCheckpoints(checkpoints)
		case now := <-ticker.C:
			m.prune()
			m.addPoints(now)
		case <-ctx.Done():
			return
		}
	}
}

// Report takes a worker's report, which came just now.
func (m *Monitor) Report(worker workerslot.WorkerID, report *metadv1.LoadReport, now time.Time) {
	c := m.latest()
	if c == nil {
		return
	}
	var verdicts [load.Invalid + 1]uint64
	for _, reported := range report.GetJobs() {
		j := c.Job(catalog.JobID(reported.GetJobId()))
		if j == nil || j.State != catalog.Running || j.Run != catalog.Run(reported.GetRun()) {
			verdicts[load.Outdated] += uint64(len(reported.GetActors()))
			continue
		}
		period := load.Period{Worker: worker, Seconds: reported.GetSeconds(), End: now}
		r := m.record(j.ID)
		r.mu.Lock()
		if r.follow(j, &m.vnodeRoom) {
			for _, actor := range reported.GetActors() {
				verdicts[r.take(period, actor, j)]++
			}
		} else {
			verdicts[load.Outdated] += uint64(len(reported.GetActors()))
		}
		r.mu.Unlock()
	}
	m.outdated.Add(verdicts[load.Outdated])
	m.invalid.Add(verdicts[load.Invalid])
}

// Ignored counts the actors' reports that were load.Outdated and load.Invalid.
func (m *Monitor) Ignored() (outdated, invalid uint64) { return m.outdated.Load(), m.invalid.Load() }

// record returns a job's record, which it adds if there is none.
func (m *Monitor) record(id catalog.JobID) *record {
	m.mu.RLock()
	r := m.jobs[id]
	m.mu.RUnlock()
	if r != nil {
		return r
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jobs[id] == nil {
		m.jobs[id] = &record{}
	}
	return m.jobs[id]
}

// prune drops the records of jobs that are gone, and all of them if this daemon does not lead.
func (m *Monitor) prune() {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.latest()
	for id, r := range m.jobs {
		if c == nil || c.Job(id) == nil {
			delete(m.jobs, id)
			r.close(&m.vnodeRoom)
		}
	}
}
