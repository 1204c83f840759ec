package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/server"
)

var (
	leader       = describe("metad_leader", "1 if this daemon leads.")
	storeHealthy = describe("metad_store_healthy", "1 if etcd can take writes.")
	storeSize    = describe("metad_store_size_bytes", "The size of etcd's fullest member.")
	storeQuota   = describe("metad_store_quota_bytes", "The size at which etcd stops taking writes.")

	term          = describe("metad_term", "The leader's number.")
	revision      = describe("metad_revision", "The count of changes to jobs and layouts.")
	workers       = describe("metad_workers", "Workers, by state.", "state")
	actors        = describe("metad_actors", "The actors of unfinished jobs.")
	jobs          = describe("metad_jobs", "Jobs, by state.", "state")
	jobsHeldUp    = describe("metad_jobs_held_up", "Jobs whose barrier is overdue.")
	staleSources  = describe("metad_sources_stale", "Sources whose listing has failed or is overdue.")
	checkpointAge = describe("metad_checkpoint_age_max_seconds", "The age of the oldest last checkpoint of a running or recovering job.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// gauges collects what is true of a seat at the moment of a scrape.
type gauges struct{ seat *driver.Seat }

// Describe promises nothing, since a standby has fewer gauges than a leader.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	s, health := scrape(metrics), g.seat.Health()
	current, err := g.seat.Term()
	s.flag(leader, err == nil)
	s.flag(storeHealthy, health.Err == nil)
	if health.SizeBytes > 0 { // or else it is unknown
		s.gauge(storeSize, float64(health.SizeBytes))
	}
	s.gauge(storeQuota, float64(health.QuotaBytes))
	if err != nil {
		return
	}
	view := current.View()
	s.gauge(term, float64(view.Catalog.Header().Term))
	s.gauge(revision, float64(view.Catalog.Header().Revision))
	s.workers(view)
	s.jobs(view, time.Now())
}

type scrape chan<- prometheus.Metric

func (s scrape) workers(view *coordinator.View) {
	states, hosted := map[int32]int{}, 0
	for w := range view.Catalog.Workers() {
		states[int32(server.WorkerState(w))]++
		hosted += view.Catalog.Load(w.ID).Actors
	}
	s.byState(workers, metadv1.WorkerState_name, states)
	s.gauge(actors, float64(hosted))
}

func (s scrape) jobs(view *coordinator.View, now time.Time) {
	states := map[int32]int{}
	for range view.Creating() {
		states[int32(metadv1.JobState_JOB_STATE_CREATING)]++
	}
	var heldUp, stale int
	var oldest time.Duration
	for j := range view.Catalog.Jobs() {
		status := view.Status(j.ID)
		state := server.JobState(j, status)
		states[int32(state)]++
		heldUp += min(len(status.Holdups), 1)
		stale += len(status.Stale)
		due := state == metadv1.JobState_JOB_STATE_RUNNING || state == metadv1.JobState_JOB_STATE_RECOVERING
		if due && !j.CommittedAt.IsZero() {
			oldest = max(oldest, now.Sub(j.CommittedAt))
		}
	}
	s.byState(jobs, metadv1.JobState_name, states)
	s.gauge(jobsHeldUp, float64(heldUp))
	s.gauge(staleSources, float64(stale))
	s.gauge(checkpointAge, oldest.Seconds())
}

// byState gives a gauge for each value of an enum of the API: JOB_STATE_RUNNING is state="running".
func (s scrape) byState(desc *prometheus.Desc, names map[int32]string, counts map[int32]int) {
	for number, name := range names {
		if _, state, _ := strings.Cut(name, "_STATE_"); number != 0 {
			s.gauge(desc, float64(counts[number]), strings.ToLower(state))
		}
	}
}

func (s scrape) flag(desc *prometheus.Desc, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(desc, value)
}

func (s scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}
