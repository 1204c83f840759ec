package sim

import (
	"strings"

	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
)

// maxIdleSteps is how many steps in a row may ask for another at once, with no event between.
const maxIdleSteps = 100

// received sees an event just before the coordinator does.
func (a *audit) received(l *leader, event coordinator.Event) {
	switch e := event.(type) {
	case coordinator.Attached:
		a.tracef("%s from %s: hello %v", l.name, e.Hello.GetName(), e.Hello)
	case coordinator.Reported:
		from := l.streams[e.Session].process
		if a.trace != nil && proto.Size(e.Report) > 0 {
			a.tracef("%s from %s: %v", l.name, from.name, e.Report)
		}
		if l.streams[e.Session].open {
			l.hearing.hear(from.name, a.now, a.config.WorkerTimeout)
		}
		a.heardOfWarms(l.streams[e.Session], e.Report)
		for _, prepared := range e.Report.GetPrepared() {
			a.restarts.notePrepared(from, prepared)
		}
	case coordinator.Detached:
		l.streams[e.Session].open = false
		a.tracef("%s from %s: end of stream", l.name, l.streams[e.Session].process.name)
	}
}

// stepped checks the effects of a step as a whole.
func (a *audit) stepped(l *leader, events int, effects coordinator.Effects) {
	sent := make(map[*process]bool, len(effects.Sends))
	for _, send := range effects.Sends {
		if p := l.streams[send.Session].process; send.Message.GetStep() != nil {
			if sent[p] {
				a.failf(protocolKept, "%s is sent two messages in one step", p.name)
			}
			a.checkCapabilities(p, send.Message.GetStep())
			sent[p] = true
		}
	}
	a.checkWarms(l, effects.Sends)
	a.checkTally(effects.Tally.Epochs)
	if l.idleSteps++; events > 0 || effects.Wake.After(dawn.Add(a.now)) {
		l.idleSteps = 0
	} else if l.idleSteps > maxIdleSteps {
		a.failf(converges, "the coordinator is in a busy loop")
	}
	if effects.View != nil && effects.View.Catalog != l.durable {
		a.failf(storedForm, "readers see a catalog other than the last one stored")
	}
	if effects.Store != nil && l == a.store.owner && l.durable != a.store.catalog {
		a.failf(storedForm, "%s writes on top of a store that it does not know", l.name)
	}
}

// sent sees a message as it leaves a leader.
func (a *audit) sent(s *stream, message *metadv1.AttachResponse) {
	if step := message.GetStep(); a.trace != nil && (step == nil || len(step.GetItems()) > 0) {
		a.tracef("%s to %s: %v", s.to.name, s.process.name, message)
	}
	if welcome := message.GetWelcome(); welcome != nil {
		a.ids.checkWelcome(s, welcome)
		if s.open { // or else it must ask again, and has not registered
			s.to.hearing.hear(s.process.name, a.now, a.config.WorkerTimeout)
		}
	}
	for _, item := range message.GetStep().GetItems() {
		if s.to != a.leader {
			a.note("order from a deposed leader", s.process.name)
		}
		switch kind := item.GetKind().(type) {
		case *metadv1.Item_Prepare:
			a.ids.checkPrepare(s.to, kind.Prepare)
			a.restarts.notePrepare(s, kind.Prepare)
		case *metadv1.Item_Barrier:
			a.ids.checkBarrier(s.to, kind.Barrier)
			a.restarts.noteBarrier(s.to, kind.Barrier)
		case *metadv1.Item_Start:
			a.ids.checkStart(s.to, kind.Start)
		}
	}
}

// reported sees a report as it leaves a worker. The machine says when it was sent nonsense.
func (a *audit) reported(p *process, report *metadv1.Report) {
	const nonsense = "protocol violation"
	for _, failure := range report.GetFailures() {
		if strings.Contains(failure.GetError(), nonsense) {
			a.failf(protocolKept, "%s, job %d: %s", p.name, failure.GetJobId(), failure.GetError())
		}
	}
	for _, prepared := range report.GetPrepared() {
		if strings.Contains(prepared.GetError(), nonsense) {
			a.failf(protocolKept, "%s, job %d: %s", p.name, prepared.GetJobId(), prepared.GetError())
		}
	}
}
