package metrics

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/load"
	"github.com/metad/metad/meta/internal/monitor"
	"github.com/metad/metad/meta/internal/server"
)

// A job's label is job_name, because Prometheus gives every series a label job of its own.
var (
	jobState              = describe("metad_job_state", "1, with the job's state as a label.", "job_name", "state")
	jobRestarts           = describe("metad_job_restarts_total", "How often the job was rebuilt from a checkpoint.", "job_name")
	jobHeldUp             = describe("metad_job_held_up", "1 if the job waits for an overdue stage, or for a worker that is disconnected.", "job_name")
	jobWait               = describe("metad_job_wait_seconds", "How long a job that is held up has waited for a worker, or for the store.", "job_name", "stage", "worker")
	jobStaleSources       = describe("metad_job_sources_stale", "The job's sources whose listing has failed or is overdue.", "job_name")
	jobCheckpointAge      = describe("metad_job_checkpoint_age_seconds", "The age of a running or recovering job's last checkpoint.", "job_name")
	jobCheckpointDuration = describe("metad_job_checkpoint_duration_seconds", "How long the job's last checkpoint took.", "job_name")
	jobCheckpointSize     = describe("metad_job_checkpoint_size_bytes", "What workers saved for the job's last checkpoint.", "job_name")
	jobRecords            = describe("metad_job_records_per_second", "Records that enter the job.", "job_name")

	workerState   = describe("metad_worker_state", "1, with the worker's state as a label.", "worker", "state")
	workerAvoided = describe("metad_worker_avoided_until_timestamp_seconds", "When jobs begin to return to the worker. Only avoided workers have it.", "worker")
	workerActors  = describe("metad_worker_actors", "The actors of running jobs on the worker.", "worker")
	workerBusy    = describe("metad_worker_busy_actors", "How many of the worker's actors are at work at a time, on average.", "worker")
	workerRecords = describe("metad_worker_records_in_per_second", "Records that the worker's actors take.", "worker")
	workerBytes   = describe("metad_worker_state_bytes", "The state of the worker's actors.", "worker")

	fragmentActors     = describeFragment("actors", "The fragment's actors.")
	fragmentIn         = describeFragment("records_in_per_second", "Records that the fragment takes.")
	fragmentOut        = describeFragment("records_out_per_second", "Records that the fragment sends on.")
	fragmentBusy       = describeFragment("busy_ratio", "The share of time that its actors are at work, on average.")
	fragmentMaxBusy    = describeFragment("max_busy_ratio", "The share of time that its busiest actor is at work.")
	fragmentBlocked    = describeFragment("blocked_ratio", "The share of time that its actors wait for room in their output, on average.")
	fragmentSkew       = describeFragment("skew_ratio", "The highest load of an actor, over the mean.")
	fragmentBytes      = describeFragment("state_bytes", "The size of the fragment's state.")
	fragmentBottleneck = describeFragment("bottleneck", "1 if the fragment holds its dataflow back.")
	fragmentLag        = map[metadv1.LagUnit]*prometheus.Desc{
		metadv1.LagUnit_LAG_UNIT_BYTES:    describeFragment("lag_bytes", "What a source that counts bytes has left to read."),
		metadv1.LagUnit_LAG_UNIT_MESSAGES: describeFragment("lag_messages", "What a source that counts messages has left to read."),
	}

	omitted = describe("metad_series_omitted", "Jobs, workers and fragments whose series did not fit under --max-series.", "of")
)

// maxWaits bounds the workers that one job's series name as holding it up.
const maxWaits = 8

func describeFragment(name, help string) *prometheus.Desc {
	return describe("metad_fragment_"+name, help, "job_name", "fragment")
}

// named collects the series that name a job, a worker or a fragment, as far as there is room.
type named struct {
	out     scrape
	room    int
	view    *coordinator.View
	monitor *monitor.Monitor
	reading *monitor.Reading
	now     time.Time
}

// collect gives the room first to jobs in trouble, which alerts must be able to name. Then come the
// other jobs, the workers, and the fragments.
func (n *named) collect() {
	var troubled, others []*catalog.Job
	for _, j := range server.AllJobs(n.view) {
		if status := n.view.Status(j.ID); status.Recovering || len(n.view.Holdups(j))+len(status.Stale) > 0 {
			troubled = append(troubled, j)
		} else if n.view.Catalog.Job(j.ID) != nil {
			others = append(others, j)
		}
	}
	all := slices.Concat(troubled, others)
	var jobsLeftOut, workersLeftOut, fragmentsLeftOut int
	for _, j := range all {
		n.emit(&jobsLeftOut, func() *group { return n.job(j) })
	}
	figures := n.reading.Workers()
	for w := range n.view.Catalog.Workers() {
		n.emit(&workersLeftOut, func() *group { return worker(w, figures[w.ID]) })
	}
	for _, j := range all {
		if j.State != catalog.Running || n.view.Catalog.Job(j.ID) == nil {
			continue
		}
		bottlenecks := n.reading.Job(j).Bottlenecks
		for _, f := range j.Fragments {
			n.emit(&fragmentsLeftOut, func() *group { return fragment(j, f, n.reading.Summary(j, f), slices.Contains(bottlenecks, f.ID)) })
		}
	}
	n.out.gauge(omitted, float64(jobsLeftOut), "jobs")
	n.out.gauge(omitted, float64(workersLeftOut), "workers")
	n.out.gauge(omitted, float64(fragmentsLeftOut), "fragments")
}

// emit sends all the series of one job, worker or fragment, or else counts it as left out. After the
// first that does not fit none does, so that which are shown does not change with their figures.
func (n *named) emit(leftOut *int, build func() *group) {
	if n.room > 0 {
		g := build()
		if n.room -= len(g.series); n.room >= 0 {
			for _, series := range g.series {
				n.out <- series
			}
			return
		}
	}
	*leftOut++
}

func (n *named) job(j *catalog.Job) *group {
	status := n.view.Status(j.ID)
	g := &group{labels: []string{j.Name}}
	g.state(jobState, server.JobState(j, status).String())
	g.series = append(g.series, prometheus.MustNewConstMetric(jobRestarts, prometheus.CounterValue, float64(j.Restarts), j.Name))
	holdups := server.RankedHoldups(n.view, j)
	for _, h := range holdups[:min(len(holdups), maxWaits)] {
		var name string
		if h.Worker != 0 {
			name = server.WorkerName(n.view, h.Worker)
		}
		g.gauge(jobWait, n.now.Sub(h.Since).Seconds(), cmp.Or(h.Stage, "disconnected"), name)
	}
	if j.State != catalog.Running || n.view.Catalog.Job(j.ID) == nil {
		return g
	}
	g.gauge(jobHeldUp, float64(min(len(holdups), 1)))
	g.gauge(jobStaleSources, float64(len(status.Stale)))
	if !j.CommittedAt.IsZero() {
		g.gauge(jobCheckpointAge, n.now.Sub(j.CommittedAt).Seconds())
	}
	if checkpoints := n.monitor.Checkpoints(j.ID); len(checkpoints) > 0 {
		last := checkpoints[len(checkpoints)-1]
		g.gauge(jobCheckpointDuration, last.Duration.Seconds())
		if last.SavedBytes >= 0 {
			g.gauge(jobCheckpointSize, float64(last.SavedBytes))
		}
	}
	g.figure(jobRecords, n.reading.Job(j).Records)
	return g
}

func worker(w *catalog.Worker, figures *load.Worker) *group {
	g := &group{labels: []string{w.Name}}
	if w.Left {
		g.gauge(workerState, 1, stateLeft)
	} else {
		g.state(workerState, server.WorkerState(w).String())
	}
	if w.Avoided() {
		g.gauge(workerAvoided, float64(w.Avoidance.Until.Unix()))
	}
	g.gauge(workerActors, float64(figures.Actors))
	g.figure(workerBusy, figures.Busy.SumOfKnown())
	g.figure(workerRecords, figures.RecordsIn.SumOfKnown())
	g.figure(workerBytes, figures.StateBytes.SumOfKnown())
	return g
}

func fragment(j *catalog.Job, f *catalog.Fragment, s load.Summary, bottleneck bool) *group {
	g := &group{labels: []string{j.Name, f.Name}}
	g.gauge(fragmentActors, float64(len(f.Layout.Actors())))
	g.figure(fragmentIn, s.RecordsIn)
	g.figure(fragmentOut, s.RecordsOut)
	g.figure(fragmentBusy, s.Busy)
	g.figure(fragmentMaxBusy, s.Busiest.Busy)
	g.figure(fragmentBlocked, s.Blocked)
	g.figure(fragmentSkew, s.Skew)
	g.figure(fragmentBytes, s.StateBytes)
	if lag := fragmentLag[s.LagUnit]; lag != nil {
		g.figure(lag, s.Lag)
	}
	if s.Busy.Known() {
		g.gauge(fragmentBottleneck, oneIf(bottleneck))
	}
	return g
}

// A group is the series of one job, worker or fragment.
type group struct {
	labels []string
	series []prometheus.Metric
}

func (g *group) gauge(desc *prometheus.Desc, value float64, moreLabels ...string) {
	g.series = append(g.series, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, slices.Concat(g.labels, moreLabels)...))
}

// figure adds no series for a figure that is unknown.
func (g *group) figure(desc *prometheus.Desc, f load.Figure) {
	if f.Known() {
		g.gauge(desc, f.Rounded())
	}
}

func (g *group) state(desc *prometheus.Desc, enum string) { g.gauge(desc, 1, stateLabel(enum)) }

// stateLabel turns JOB_STATE_RUNNING into running.
func stateLabel(enum string) string {
	_, state, _ := strings.Cut(enum, "_STATE_")
	return strings.ToLower(state)
}
