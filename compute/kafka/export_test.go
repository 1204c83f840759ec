package kafka

import (
	"time"

	"github.com/metad/metad/compute/engine"
)

// WithPatience returns a source whose readers give up sooner.
func WithPatience(s engine.Source, patience time.Duration) engine.Source {
	impatient := s.(source)
	impatient.patience = patience
	return impatient
}
