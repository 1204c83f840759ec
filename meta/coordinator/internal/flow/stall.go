package flow

import (
	"fmt"
	"time"
)

// Stall says what the dataflow waits for, if workers have kept one stage waiting for this long. Otherwise it returns "".
func (f *Dataflow) Stall(atLeast time.Duration) string {
	r := f.round
	if r == nil || r.awaited == 0 || f.set.clock.Since(r.since) < atLeast {
		return ""
	}
	_, w := r.straggler()
	return fmt.Sprintf("its %v has waited %v for worker %s", r.stage, f.set.clock.Since(r.since).Round(time.Second), f.set.members.Name(w))
}
