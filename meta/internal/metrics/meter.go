package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/monitor"
)

// latencyBuckets reach from a commit in process to the default checkpoint timeout.
var latencyBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300}

// A Meter is a driver.Meter that Prometheus can read.
type Meter struct {
	registry *prometheus.Registry

	checkpoints, reschedules, commits prometheus.Histogram
	movedVNodes                       prometheus.Counter
	recoveries                        *prometheus.CounterVec
}

// NewMeter returns a meter at zero.
func NewMeter() *Meter {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	latency := func(name, help string) prometheus.Histogram {
		return add.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: latencyBuckets})
	}
	m := &Meter{
		registry:    registry,
		checkpoints: latency("metad_checkpoint_duration_seconds", "From sending a dataflow's barrier until its epoch is durable."),
		reschedules: latency("metad_reschedule_duration_seconds", "From planning a change of running layouts until workers confirm it."),
		commits:     latency("metad_store_commit_duration_seconds", "One atomic write to etcd, retries included."),
		movedVNodes: add.NewCounter(prometheus.CounterOpts{
			Name: "metad_vnodes_moved_total", Help: "Vnodes that changed worker, over all fragments.",
		}),
		recoveries: add.NewCounterVec(prometheus.CounterOpts{
			Name: "metad_recoveries_total", Help: "Dataflows taken down, to be rebuilt from a checkpoint.",
		}, []string{"cause"}),
	}
	for _, kind := range coordinator.FaultKinds {
		m.recoveries.WithLabelValues(string(kind)) // increase() misses the first step of a new series
	}
	return m
}

// Stepped counts one step of the coordinator.
func (m *Meter) Stepped(tally coordinator.Tally) {
	for _, took := range tally.Checkpoints {
		m.checkpoints.Observe(took.Seconds())
	}
	for _, took := range tally.Reschedules {
		m.reschedules.Observe(took.Seconds())
	}
	for _, kind := range tally.Faults {
		m.recoveries.WithLabelValues(string(kind)).Inc()
	}
	m.movedVNodes.Add(float64(tally.MovedVNodes))
}

// Committed counts one write to the store.
func (m *Meter) Committed(took time.Duration) { m.commits.Observe(took.Seconds()) }

// Config says what a Handler shows besides its meter's counts.
type Config struct {
	Seat    *driver.Seat
	Monitor *monitor.Monitor
	// MaxSeries bounds the series that name a job, a fragment or a worker.
	MaxSeries int
	Version   string
}

// Handler serves the meter's counts, the seat's gauges, the monitor's load, and the figures of the Go process.
func Handler(m *Meter, cfg Config) http.Handler {
	current := prometheus.NewRegistry()
	current.MustRegister(gauges{cfg}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(prometheus.Gatherers{m.registry, current}, promhttp.HandlerOpts{})
}
