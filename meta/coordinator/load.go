package coordinator

import "github.com/metad/metad/scale"

// LoadMeasured replaces what the coordinator knows of the cluster's load. The driver makes the value
// outside the steps, about once in each of its intervals. If no other follows, the load soon counts as unknown.
type LoadMeasured struct{ Load *scale.Load }

func (e LoadMeasured) happen(c *Coordinator) {
	c.journal.SetLoad(e.Load)
	c.control.LoadMeasured()
}
