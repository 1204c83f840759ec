package sim

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

// A leader drives the production coordinator for one term, as the daemon does.
type leader struct {
	*world
	life
	name        string
	coordinator *coordinator.Coordinator
	// durable is the catalog that it knows to be stored.
	durable *catalog.Catalog
	view    *coordinator.View
	streams map[coordinator.SessionID]*stream
	callers map[coordinator.CallerID]*call

	// planners make the large plans. A scenario freezes them to keep a plan from coming back.
	planners life

	inbox []coordinator.Event
	// wake is when the coordinator wants its next step, and alarm when the next timer is set for.
	wake, alarm time.Duration
	idleSteps   int
	hearing     hearing
	warms       warmLedger
}

// electAfter has a new leader take over, whether or not the last one knows.
func (w *world) electAfter(d time.Duration) {
	if w.electing {
		return
	}
	w.electing = true
	w.after(d, func() {
		l := &leader{
			world: w, name: fmt.Sprint("leader", w.nextSerial()), hearing: newHearing(w.now),
			streams: map[coordinator.SessionID]*stream{}, callers: map[coordinator.CallerID]*call{},
		}
		w.note("election", l.name)
		w.electing, w.deposed, w.leader = false, w.leader, l
		stored := w.store.open(l)
		l.durable = w.store.catalog
		w.audit.restarts.elected()
		w.rewindTerm(stored)
		l.coordinator = coordinator.New(w.config, stored, dawn.Add(w.now))
		l.step()
	})
}

// end is a crash, or the end of the term: the two look alike from outside.
func (l *leader) end() {
	if l.ended {
		return
	}
	l.ended = true
	l.note("leader ended", l.name)
	for _, id := range slices.Sorted(maps.Keys(l.streams)) {
		l.streams[id].sever()
	}
	for _, id := range slices.Sorted(maps.Keys(l.callers)) {
		l.callers[id].retry(id)
	}
	if l == l.leader {
		l.electAfter(l.delay(3*ms, l.weather.slowElection))
	}
}

// post hands the coordinator an event, together with any that come right behind it.
func (l *leader) post(event coordinator.Event) {
	if l.inbox = append(l.inbox, event); len(l.inbox) == 1 {
		l.after(l.upTo(ms/2), func() { l.do(l.step) })
	}
}

func (l *leader) stored(batch *catalog.Batch) {
	l.do(func() {
		l.durable = batch.Catalog()
		l.inbox = append(l.inbox, coordinator.Stored{})
		l.step()
	})
}

func (l *leader) step() {
	events := l.inbox
	l.inbox = nil
	for _, event := range events {
		l.audit.received(l, event)
	}
	effects := l.coordinator.Step(dawn.Add(l.now), events...)
	l.audit.stepped(l, len(events), effects)
	if effects.View != nil {
		l.view = effects.View
	}
	if effects.Store != nil {
		l.store.write(l, effects.Store)
	}
	for _, send := range effects.Sends {
		if s := l.streams[send.Session]; s != nil {
			s.toWorker(send)
		}
	}
	for _, answer := range effects.Answers {
		if c := l.callers[answer.Caller]; c != nil {
			delete(l.callers, answer.Caller)
			c.answered(answer)
		}
	}
	for _, planning := range effects.Plans {
		l.note("planned off the loop", l.name)
		finish := func() { l.do(func() { l.post(planning.Run()) }) }
		l.after(l.delay(2*ms, l.weather.slowPlan), func() { l.planners.do(finish) })
	}
	if effects.Resign {
		l.end()
		return
	}
	l.wake = effects.Wake.Sub(dawn)
	l.setAlarm()
}

func (l *leader) setAlarm() {
	if l.alarm != 0 && l.alarm <= l.wake {
		return
	}
	at := max(l.wake, l.now+1)
	l.alarm = at
	l.after(at-l.now, func() {
		l.do(func() {
			if l.alarm != at {
				return
			}
			if l.alarm = 0; l.now >= l.wake {
				l.step()
			} else {
				l.setAlarm()
			}
		})
	})
}

// status is what the last leader shows of a job.
func (w *world) status(id catalog.JobID) coordinator.JobStatus {
	if w.leader.view == nil {
		return coordinator.JobStatus{}
	}
	return w.leader.view.Status(id)
}
