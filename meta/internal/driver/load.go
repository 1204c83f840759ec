package driver

import (
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/scale"
)

// Measured passes the cluster's load to the coordinator, if this daemon leads.
func (s *Seat) Measured(load *scale.Load) {
	if t := s.term.Load(); t != nil {
		t.post(coordinator.LoadMeasured{Load: load})
	}
}
