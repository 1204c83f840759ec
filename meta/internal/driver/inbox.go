package driver

import (
	"time"

	"github.com/metad/metad/meta/coordinator"
)

const (
	// eventBacklog bounds both the events that wait, and those that one step takes.
	eventBacklog = 4096
	// hostedPerStep bounds the jobs in the Hellos of one step. If a step took all the Hellos of a large
	// cluster, their workers would give up before its end, and say hello again, for ever.
	hostedPerStep = 16384
)

// An arrival is an event that waits for a step.
type arrival struct {
	event coordinator.Event
	at    time.Time
}

// An inbox holds arrivals, in order. Only one goroutine may take from it.
type inbox chan arrival

// gather appends to events those of one step, from first on, and gives the step's time. It leaves out
// the Hellos of streams that are no longer open.
//
// If it stops short, the time is that of the last arrival taken, so that no worker is taken for
// silent while its word waits here.
func (in inbox) gather(events []coordinator.Event, first arrival, open func(coordinator.SessionID) bool) ([]coordinator.Event, time.Time) {
	now, hosted := time.Now(), 0
	for a, left := first, len(in); ; a, left = <-in, left-1 {
		if hello, is := a.event.(coordinator.Attached); !is || open(hello.Session) {
			events = append(events, a.event)
			hosted += len(hello.Hello.GetJobs())
		}
		if left == 0 {
			return events, now
		}
		if hosted >= hostedPerStep {
			return events, a.at
		}
	}
}
