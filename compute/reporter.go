package compute

import (
	"math/rand/v2"
	"runtime/debug"
	"sync/atomic"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

const (
	// changeBacklog bounds the changes that wait to begin a period. One that is dropped is noticed at the next report.
	changeBacklog = 1024
	// shortestPeriod is the least share of an interval that is worth a report. Less is mostly noise.
	shortestPeriod = 0.2
)

// A reporter asks jobs for their load, on a goroutine of its own so that a slow answer holds up no
// barrier, and offers the reports to the stream. Its reports may be lost: none is sent twice.
type reporter struct {
	worker *worker
	// interval is the leader's, in nanoseconds. It is 0 while no stream takes reports.
	interval atomic.Int64
	retimed  chan struct{}
	changed  chan measurable
	reports  chan *metadv1.LoadReport

	// periods belongs to the reporter's goroutine.
	periods map[*protocol.Run]period
}

// measurable is a run between two changes.
type measurable struct {
	run   *protocol.Run
	index int // In worker.runs.
	job   LoadJob
	plan  *Plan
}

// A period is the time that a job's next report will cover.
type period struct {
	plan  *Plan
	began time.Time
}

func newReporter(w *worker) *reporter {
	return &reporter{
		worker: w, retimed: make(chan struct{}, 1), changed: make(chan measurable, changeBacklog),
		reports: make(chan *metadv1.LoadReport), periods: map[*protocol.Run]period{},
	}
}

// setInterval starts the reports, or stops them if the interval is 0.
func (r *reporter) setInterval(interval time.Duration) {
	r.interval.Store(int64(interval))
	select {
	case r.retimed <- struct{}{}:
	default:
	}
}

// beforeCall stops measuring a run at the barrier of a change. The caller holds worker.mu.
func (r *reporter) beforeCall(run *run, order protocol.Order) {
	if barrier, ok := order.Task.(Barrier); ok && barrier.Change != nil {
		run.measured = nil
	}
}

// afterCall begins a period once the engine has committed a change. The caller holds worker.mu.
func (r *reporter) afterCall(order protocol.Order) {
	commit, ok := order.Task.(Commit)
	if !ok || commit.Change == nil {
		return
	}
	run := r.worker.runOf(order)
	if run == nil {
		return
	}
	if job, measures := run.job.(LoadJob); measures {
		run.measured = commit.Change.After
		select {
		case r.changed <- measurable{run: run.id, index: order.Index(), job: job, plan: run.measured}:
		default:
		}
	}
}

// run lasts as long as the worker.
func (r *reporter) run() {
	ticker := time.NewTicker(time.Hour)
	ticker.Stop()
	defer ticker.Stop()
	for {
		select {
		case m := <-r.changed:
			if r.periods[m.run].plan != m.plan && r.interval.Load() > 0 {
				r.measure(m)
			}
		case <-r.retimed:
			ticker.Stop()
			if interval := time.Duration(r.interval.Load()); interval > 0 {
				ticker.Reset(1 + rand.N(interval)) // Workers attach together, and should not report together.
			}
		case <-ticker.C:
			if interval := time.Duration(r.interval.Load()); interval > 0 {
				ticker.Reset(interval)
				r.report(interval)
			}
		case <-r.worker.ctx.Done():
			return
		}
	}
}

// report ends the period of every run, and offers their figures to the stream.
func (r *reporter) report(interval time.Duration) {
	all := r.measurables()
	current := make(map[*protocol.Run]period, len(all))
	for _, m := range all {
		current[m.run] = r.periods[m.run]
	}
	r.periods = current

	var jobs []*metadv1.JobReport
	for _, m := range all {
		if p := r.periods[m.run]; p.plan == m.plan && time.Since(p.began) < time.Duration(shortestPeriod*float64(interval)) {
			continue
		}
		if job := r.measure(m); job != nil {
			jobs = append(jobs, job)
		}
	}
	for _, report := range cutReports(jobs) {
		r.offer(report, interval)
	}
}

func (r *reporter) measurables() []measurable {
	r.worker.mu.Lock()
	defer r.worker.mu.Unlock()
	var all []measurable
	for index, run := range r.worker.runs {
		if run.measured != nil {
			all = append(all, measurable{run: run.id, index: index, job: run.job.(LoadJob), plan: run.measured})
		}
	}
	return all
}

// stands reports whether the run still has the plan, and has not reached the barrier of another.
func (r *reporter) stands(m measurable) bool {
	r.worker.mu.Lock()
	defer r.worker.mu.Unlock()
	return r.worker.runs[m.index].measured == m.plan
}

// measure ends a run's period and begins the next. It returns nil unless one plan held for the whole period.
func (r *reporter) measure(m measurable) (report *metadv1.JobReport) {
	defer func() {
		if p := recover(); p != nil { // The job can do without its figures.
			r.worker.log.Error("the engine panicked in Load", "job", m.run.Name, "panic", p, "stack", string(debug.Stack()))
			report = nil
		}
	}()
	if !r.stands(m) {
		return nil
	}
	last, now := r.periods[m.run], time.Now()
	r.periods[m.run] = period{plan: m.plan, began: now}
	report = &metadv1.JobReport{JobId: uint32(m.run.Job), Run: uint64(m.run.Number), Seconds: now.Sub(last.began).Seconds()}
	for _, f := range m.plan.Fragments {
		for _, a := range f.Actors {
			encoded := encodeLoad(m.job.Load(f, a))
			encoded.FragmentId, encoded.ActorId = uint32(f.ID), uint32(a.ID)
			report.Actors = append(report.Actors, encoded)
		}
	}
	if last.plan != m.plan || !r.stands(m) {
		return nil
	}
	return report
}

// offer gives a report up if no stream takes it within an interval.
func (r *reporter) offer(report *metadv1.LoadReport, interval time.Duration) {
	if r.interval.Load() == 0 {
		return
	}
	select {
	case r.reports <- report:
	case <-time.After(interval):
	case <-r.worker.ctx.Done():
	}
}
