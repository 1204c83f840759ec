package sim

import (
	"cmp"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/workerslot"
)

// A process is one life of a worker. It drives the production machine, as package compute does.
type process struct {
	*world
	life
	name    string
	spec    protocol.Config
	machine *protocol.Machine
	runs    []*run
	copies  map[protocol.WarmID]*warmCopy

	stream  *stream
	heard   time.Duration
	welcome *metadv1.Welcome
	// unreachable keeps it from opening streams.
	unreachable bool
	leaving     bool
	// stalled keeps its barriers from passing.
	stalled   bool
	dismissal *metadv1.Dismissal
}

// start begins a process. One with the same name may still be alive.
func (w *world) start(spec protocol.Config) *process {
	spec.Nonce, spec.Address, spec.DecodeLayout = w.nextSerial(), spec.Name+":1", w.decodeLayout
	p := &process{world: w, name: spec.Name, spec: spec, machine: protocol.New(spec), copies: map[protocol.WarmID]*warmCopy{}}
	w.processes = append(w.processes, p)
	w.note("worker started", p.name)
	p.dial()
	p.later(w.upTo(p.heartbeat()), p.beat)
	return p
}

// decodeLayout decodes once what many workers are sent.
func (w *world) decodeLayout(sent *metadv1.Layout) (layout *workerslot.Layout, err error) {
	if layout = w.layouts[sent]; layout == nil {
		layout, err = protocol.DecodeLayout(sent)
		w.layouts[sent] = layout
	}
	return layout, err
}

// process returns the youngest living process with a name, or nil.
func (w *world) process(name string) *process {
	for _, p := range slices.Backward(w.processes) {
		if p.name == name {
			return p
		}
	}
	return nil
}

func (p *process) exit() {
	p.ended = true
	p.processes = slices.DeleteFunc(p.processes, func(other *process) bool { return other == p })
	if p.stream != nil {
		p.stream.sever()
	}
}

func (p *process) leave() {
	p.leaving = true
	p.act(p.machine.Leave)
}

// isolate cuts the process off from all leaders, and tells no one.
func (p *process) isolate() {
	if p.unreachable = true; p.stream != nil {
		p.stream.mute()
	}
}

// act gives the machine some input, and carries out all that follows.
func (p *process) act(input func()) {
	p.do(func() {
		if input(); p.ended {
			return
		}
		for _, order := range p.machine.AppendOrders(nil) {
			p.perform(order)
		}
		if report := p.machine.Report(); report != nil && p.stream != nil {
			p.audit.reported(p, report)
			p.stream.toLeader(coordinator.Reported{Session: p.stream.id, Report: report})
		}
	})
}

func (p *process) later(d time.Duration, input func()) { p.after(d, func() { p.act(input) }) }

func (p *process) heartbeat() time.Duration {
	return cmp.Or(time.Duration(p.welcome.GetHeartbeatMs())*ms, p.config.WorkerTimeout/5)
}

func (p *process) beat() {
	silence := cmp.Or(time.Duration(p.welcome.GetSilenceMs())*ms, p.config.WorkerTimeout)
	if p.stream != nil && p.now-p.heard > silence {
		p.note("leader silent", p.name)
		p.hangUp(p.stream)
	}
	p.machine.Tick()
	p.later(p.heartbeat(), p.beat)
}

func (p *process) dial() {
	l := p.leader
	if p.deposed != nil && !p.deposed.ended && p.oneIn(3) {
		l = p.deposed
	}
	if l == nil || l.ended || p.unreachable {
		p.later(p.upTo(p.heartbeat()), p.dial)
		return
	}
	p.stream, p.heard = p.connect(p, l, p.hideTerm(p.machine.Hello())), p.now
}

// hangUp gives up a stream, if it is the present one, and soon opens another.
func (p *process) hangUp(s *stream) {
	if p.stream == s {
		p.stream = nil
		s.toLeader(coordinator.Detached{Session: s.id})
		p.later(p.delay(10*ms, p.weather.slowDial), p.dial)
	}
}

func (p *process) receive(s *stream, message *metadv1.AttachResponse) {
	if p.stream != s {
		return
	}
	p.heard = p.now
	switch kind := message.GetKind().(type) {
	case *metadv1.AttachResponse_Welcome:
		if err := p.machine.Welcome(kind.Welcome); err != nil {
			p.audit.failf(protocolKept, "%s refused its welcome: %v", p.name, err)
		}
		p.welcome = kind.Welcome
	case *metadv1.AttachResponse_Step:
		p.machine.Step(kind.Step)
	case *metadv1.AttachResponse_Dismissal:
		p.note("dismissed: "+kind.Dismissal.GetReason().String(), p.name)
		p.dismissal = kind.Dismissal
		p.exit()
	}
}

// hideTerm keeps a leader to which a cheat has given a used term from noticing that.
func (p *process) hideTerm(hello *metadv1.Hello) *metadv1.Hello {
	if p.cheat == rewoundTerm {
		hello.Term = 0
	}
	return hello
}
