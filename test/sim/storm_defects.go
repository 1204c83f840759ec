package sim

import (
	"fmt"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
)

// defectOneIn is how rare the seeds are that go on, after the calm, with a fault that never heals.
const defectOneIn = 6

// suffer gives a cluster at rest one defect, makes a few things happen that spread jobs onto it, and
// requires the good jobs to go on.
func (s *storm) suffer() {
	for len(s.processes) < 3 {
		s.join()
	}
	s.ask(&metadv1.CreateJobRequest{Spec: s.plainJob("steady")})
	s.run(time.Second)
	s.afflict(s.drawDefect())
	watch := newProgress(s.world)
	for range s.between(1, 3) {
		s.disturb()
		watch.during(s.upTo(2 * s.config.WorkerTimeout))
	}
	watch.untilSteady()
	if s.oneIn(8) { // the avoidance ends, and the defect is still there
		watch.during(recovery.ShortestAvoidance)
		watch.untilSteady()
	}
}

// plainJob returns a job that never ends, and in which every worker sends to every other.
func (s *storm) plainJob(name string) *metadv1.JobSpec {
	return &metadv1.JobSpec{
		Name: name, Parallelism: pick(s.dice, "adaptive", "3", "6"), Vnodes: new(uint32(16)),
		Fragments: []*metadv1.FragmentSpec{{Name: "from"}, {Name: "to"}}, Edges: []*metadv1.EdgeSpec{{From: "from", To: "to"}},
	}
}

func (s *storm) drawDefect() defect {
	order := s.Perm(len(s.processes))
	d := defect{worker: s.processes[order[0]].name, step: pick(s.dice, inPrepare, inLoad, inBarrier, inCommit), tells: s.oneIn(2)}
	switch s.IntN(6) {
	case 0:
		d.worker, d.job = "", "steady"
		d.step = pick(s.dice, inBarrier, inCommit)
	case 1, 2:
		d.step, d.peer, d.bothWays = inSending, s.processes[order[1]].name, s.oneIn(2)
	default:
		d.hangs = s.oneIn(2)
	}
	return d
}

// disturb does one ordinary thing that moves actors or restarts jobs.
func (s *storm) disturb() {
	p := pick(s.dice, s.processes...)
	switch s.IntN(7) {
	case 0:
		s.join()
	case 1:
		if len(s.processes) > 3 && p.name != s.defect.worker {
			s.crash(p)
		}
	case 2:
		s.ask(&metadv1.DrainWorkersRequest{Workers: []string{p.name}})
	case 3:
		s.ask(&metadv1.CreateJobRequest{Spec: s.plainJob(fmt.Sprint("late", s.nextSerial()))})
	case 4:
		s.crashLeader()
	case 5:
		s.ask(&metadv1.UncordonWorkersRequest{Workers: []string{p.name}})
	default:
		if j := pick(s.dice, slices.Collect(s.store.catalog.Jobs())...); j != nil && j.State == catalog.Running {
			s.ask(&metadv1.RestartJobRequest{Job: j.Name})
		}
	}
}
