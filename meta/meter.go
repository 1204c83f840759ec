package meta

import (
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/metrics"
	"github.com/metad/metad/meta/internal/monitor"
)

// A stepMeter gives each step's tally to the metrics, and its epochs to the jobs' histories.
type stepMeter struct {
	*metrics.Meter
	monitor *monitor.Monitor
}

func (m stepMeter) Stepped(tally coordinator.Tally) {
	m.Meter.Stepped(tally)
	m.monitor.Checkpointed(tally.Epochs)
}
