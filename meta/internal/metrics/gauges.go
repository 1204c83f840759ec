package metrics

import (
	"math"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/server"
)

var (
	leader            = describe("metad_leader", "1 if this daemon leads.")
	storeHealthy      = describe("metad_store_healthy", "1 if etcd can take writes.")
	storeSize         = describe("metad_store_size_bytes", "The size of etcd's fullest member.")
	certificateExpiry = describe("metad_certificate_expiry_timestamp_seconds", "When the daemon's certificate expires; +Inf if it has none.")
	storeQuota        = describe("metad_store_quota_bytes", "The size at which etcd stops taking writes.")
	ignored           = describe("metad_load_reports_ignored_total", "Actors' load reports that were ignored.", "reason")
	build             = describe("metad_build_info", "1, with the daemon's version as labels.", "version", "goversion")

	term           = describe("metad_term", "The leader's number.")
	revision       = describe("metad_revision", "The count of changes to jobs and layouts.")
	workers        = describe("metad_workers", "Workers, by state.", "state")
	workersAvoided = describe("metad_workers_avoided", "Workers that some jobs keep off, because they failed there.")
	actors         = describe("metad_actors", "The actors of unfinished jobs.")
	slotsWanted    = describe("metad_slots_wanted", "How many slots the running jobs need for their load.")
	jobs           = describe("metad_jobs", "Jobs, by state.", "state")
	jobsHeldUp     = describe("metad_jobs_held_up", "Jobs that wait for an overdue stage, or for a worker that is disconnected.")
	jobsRewound    = describe("metad_jobs_rewound", "Jobs that are suspended because the store went back in time.")
	staleSources   = describe("metad_sources_stale", "Sources whose listing has failed or is overdue.")
	checkpointAge  = describe("metad_checkpoint_age_max_seconds", "The age of the oldest last checkpoint of a running or recovering job.")
	backupAge      = describe("metad_backup_age_seconds", "The age of the latest backup; +Inf if there has been none.")
	savepoints     = describe("metad_savepoints", "How many savepoints there are.")
)

// stateLeft labels a worker that has left cleanly. The API's state for it is lost, on which alerts fire.
const stateLeft = "left"

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// gauges collects what is true of a seat at the moment of a scrape.
type gauges struct{ Config }

// Describe promises nothing, since a standby has fewer gauges than a leader.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	s, health := scrape(metrics), g.Seat.Health()
	current, err := g.Seat.Term()
	s.flag(leader, err == nil)
	s.flag(storeHealthy, health.Err == nil)
	if health.SizeBytes > 0 { // or else it is unknown
		s.gauge(storeSize, float64(health.SizeBytes))
	}
	expiry := math.Inf(1)
	if until := g.Seat.Certificate().Until; !until.IsZero() {
		expiry = float64(until.Unix())
	}
	s.gauge(certificateExpiry, expiry)
	s.gauge(storeQuota, float64(health.QuotaBytes))
	s.gauge(build, 1, g.Version, runtime.Version())
	outdated, invalid := g.Monitor.Ignored()
	s <- prometheus.MustNewConstMetric(ignored, prometheus.CounterValue, float64(outdated), "outdated")
	s <- prometheus.MustNewConstMetric(ignored, prometheus.CounterValue, float64(invalid), "invalid")
	if err != nil {
		return
	}
	view, now := current.View(), time.Now()
	s.gauge(term, float64(view.Catalog.Header().Term))
	s.gauge(revision, float64(view.Catalog.Header().Revision))
	s.gauge(slotsWanted, float64(view.SlotsWanted()))
	s.workers(view)
	s.jobs(view, now)
	s.retained(view, now)
	(&named{out: s, room: g.MaxSeries, view: view, monitor: g.Monitor, reading: g.Monitor.Read(view.Catalog, now), now: now}).collect()
}

type scrape chan<- prometheus.Metric

func (s scrape) workers(view *coordinator.View) {
	var avoided float64
	states, left, hosted := map[int32]int{}, 0, 0
	for w := range view.Catalog.Workers() {
		if w.Left {
			left++
		} else {
			states[int32(server.WorkerState(w))]++
		}
		hosted += view.Catalog.Load(w.ID).Actors
		avoided += oneIf(w.Avoided() && !w.Lost)
	}
	s.byState(workers, metadv1.WorkerState_name, states)
	s.gauge(workers, float64(left), stateLeft)
	s.gauge(workersAvoided, avoided)
	s.gauge(actors, float64(hosted))
}

func (s scrape) jobs(view *coordinator.View, now time.Time) {
	states := map[int32]int{}
	var heldUp, stale, rewound int
	var oldest time.Duration
	for _, j := range server.AllJobs(view) {
		status := view.Status(j.ID)
		state := server.JobState(j, status)
		states[int32(state)]++
		heldUp += min(len(view.Holdups(j)), 1)
		if j.Rewound {
			rewound++
		}
		stale += len(status.Stale)
		due := state == metadv1.JobState_JOB_STATE_RUNNING || state == metadv1.JobState_JOB_STATE_RECOVERING
		if due && !j.CommittedAt.IsZero() {
			oldest = max(oldest, now.Sub(j.CommittedAt))
		}
	}
	s.byState(jobs, metadv1.JobState_name, states)
	s.gauge(jobsHeldUp, float64(heldUp))
	s.gauge(jobsRewound, float64(rewound))
	s.gauge(staleSources, float64(stale))
	s.gauge(checkpointAge, oldest.Seconds())
}

func (s scrape) retained(view *coordinator.View, now time.Time) {
	age := math.Inf(1)
	if backups := view.Catalog.ConfirmedBackups(); len(backups) > 0 {
		age = max(now.Sub(backups[len(backups)-1].Time), 0).Seconds()
	}
	s.gauge(backupAge, age)
	count := 0
	for range view.Catalog.Savepoints() {
		count++
	}
	s.gauge(savepoints, float64(count))
}

// byState gives a gauge for each value of an enum of the API: JOB_STATE_RUNNING is state="running".
func (s scrape) byState(desc *prometheus.Desc, names map[int32]string, counts map[int32]int) {
	for number, name := range names {
		if number != 0 {
			s.gauge(desc, float64(counts[number]), stateLabel(name))
		}
	}
}

func (s scrape) flag(desc *prometheus.Desc, set bool) { s.gauge(desc, oneIf(set)) }

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func (s scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}
