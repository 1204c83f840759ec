package sim

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// maxWorkers bounds the names of a storm's workers.
const maxWorkers = 5

// faults returns the things that befall workers and leaders in this storm.
func (s *storm) faults() []func() {
	faults := s.some(
		s.join, s.onProcess(s.crash), s.onProcess(s.restart), s.onProcess(s.freeze), s.onProcess(s.replace),
		s.onProcess(s.partition), s.onProcess(s.depart), s.onRun((*run).fail), s.onRun(s.hangRarely),
		s.crashLeader, s.freezeLeader, s.depose,
	)
	for i, fault := range faults {
		faults[i] = func() { s.aim(fault) }
	}
	return faults
}

// moments are the orders at which a fault does the most harm.
var moments = []func(*metadv1.Item) bool{
	func(i *metadv1.Item) bool { return i.GetPrepare() != nil },
	func(i *metadv1.Item) bool { return i.GetBarrier() != nil },
	func(i *metadv1.Item) bool { return i.GetBarrier().GetChangeId() != 0 },
	func(i *metadv1.Item) bool { return i.GetCommit() != nil },
	func(i *metadv1.Item) bool { return i.GetCommit().GetConfirm() },
	func(i *metadv1.Item) bool { return i.GetWarm() != nil },
	func(i *metadv1.Item) bool { return i.GetWarmPins() != nil },
	func(i *metadv1.Item) bool { return i.GetStart() != nil },
	func(i *metadv1.Item) bool { return i.GetAssignSplits() != nil },
}

// aim has half of the faults lie in wait for one of the moments.
func (s *storm) aim(fault func()) {
	if s.oneIn(2) {
		fault()
		return
	}
	moment := pick(s.dice, moments...)
	s.onSend = func(_ *process, message *metadv1.AttachResponse) {
		if slices.ContainsFunc(message.GetStep().GetItems(), moment) {
			s.onSend = nil
			s.after(s.upTo(5*ms), fault)
		}
	}
	pick(s.dice, s.requests()...)()
}

func (s *storm) onProcess(fault func(*process)) func() {
	return func() {
		if p := pick(s.dice, s.processes...); p != nil && !p.frozen {
			fault(p)
		}
	}
}

func (s *storm) onRun(fault func(*run)) func() {
	return s.onProcess(func(p *process) {
		if r := pick(s.dice, p.runs...); r != nil {
			fault(r)
		}
	})
}

func (s *storm) drawWorker(name string) protocol.Config {
	spec := protocol.Config{
		Name: name, Parallelism: uint32(s.between(1, 3)), Labels: map[string]string{"zone": pick(s.dice, "a", "a", "b")},
	}
	if s.capped && !s.oneIn(4) {
		spec.MaxActors = uint32(s.between(2, 14))
	}
	spec.Capabilities = slices.DeleteFunc(metadv1.Capabilities(), func(metadv1.Capability) bool { return s.mixed && s.oneIn(2) })
	return spec
}

// join starts a worker under the first name that has no process.
func (s *storm) join() {
	for i := 1; i <= maxWorkers; i++ {
		if name := fmt.Sprint("w", i); s.process(name) == nil {
			s.start(s.drawWorker(name))
			return
		}
	}
}

func (s *storm) crash(p *process) {
	s.note("worker crashed", p.name)
	if s.oneIn(2) {
		p.isolate()
		p.stream = nil // the machine is gone, and closes nothing
	}
	p.exit()
}

func (s *storm) restart(p *process) {
	s.crash(p)
	s.startAgain(p)
}

// startAgain starts another process with the same name, within the timeout or not, and perhaps with other flags.
func (s *storm) startAgain(p *process) {
	spec := p.spec
	if s.oneIn(3) {
		spec = s.drawWorker(p.name)
	}
	s.after(s.delay(50*ms, hazard{oneIn: 2, upTo: 2 * s.config.WorkerTimeout}), func() { s.start(spec) })
}

func (s *storm) freeze(p *process) {
	s.note("worker frozen", p.name)
	p.frozen = true
	s.after(s.upTo(3*s.config.WorkerTimeout), p.thaw)
}

// replace starts a second process while the first is only frozen.
func (s *storm) replace(p *process) {
	s.freeze(p)
	s.startAgain(p)
}

func (s *storm) partition(p *process) {
	s.note("worker cut off", p.name)
	p.isolate()
	s.after(s.upTo(2*s.config.WorkerTimeout), func() { p.unreachable = false })
}

func (s *storm) depart(p *process) {
	s.note("worker asked to leave", p.name)
	if p.leave(); s.oneIn(2) {
		s.startAgain(p)
	}
}

// hangRarely is rare because a hang costs a whole checkpoint timeout to simulate.
func (s *storm) hangRarely(r *run) {
	if stage := pick(s.dice, r.stages...); stage != nil && s.oneIn(3) {
		r.hang(pick(s.dice, stage.Actors...).ID)
	}
}

func (s *storm) crashLeader() { s.leader.end() }

// freezeLeader has the leader lose its lease if it is frozen for long.
func (s *storm) freezeLeader() {
	l, d, lease := s.leader, s.upTo(2*s.config.WorkerTimeout), s.config.WorkerTimeout*3/5
	if l.frozen || l.ended {
		return
	}
	s.note("leader frozen", l.name)
	l.frozen = true
	s.after(d, l.thaw)
	if d > lease {
		s.electAfter(lease)
		s.after(d+s.upTo(lease), l.end)
	}
}

// depose elects another leader while the last one runs on for a while, unaware.
func (s *storm) depose() {
	s.note("leader deposed", s.leader.name)
	s.electAfter(0)
	s.after(s.upTo(2*s.config.WorkerTimeout), s.leader.end)
}
