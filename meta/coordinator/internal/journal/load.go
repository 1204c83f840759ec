package journal

import "github.com/metad/metad/scale"

// SetLoad replaces the load that planners see. It is never stored.
func (j *Journal) SetLoad(load *scale.Load) { j.load = load }

// Load returns the latest load, or nil if there is none or it is stale.
func (j *Journal) Load() *scale.Load {
	if !j.load.FreshAt(j.clock.Now()) {
		return nil
	}
	return j.load
}
