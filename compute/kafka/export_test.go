package kafka

import (
	"time"

	"github.com/metad/metad/compute/engine"
)

// OpenSink returns a worker's share of one fragment's sink, whose producers' ids begin with "sink-".
func OpenSink(config string, patience time.Duration, hungry func()) (engine.Sink, error) {
	c, err := parseSinkConfig([]byte(config))
	c.patience = patience
	return c.newSink("sink", hungry), err
}

// WithPatience returns a source whose readers give up sooner.
func WithPatience(s engine.Source, patience time.Duration) engine.Source {
	impatient := s.(source)
	impatient.patience = patience
	return impatient
}
