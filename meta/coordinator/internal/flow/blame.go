package flow

import (
	"slices"
	"strings"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// maxBlamedPeers bounds the links that one report can blame.
const maxBlamedPeers = 64

// suspicion is a dataflow's search for the workers that make it fail.
type suspicion struct {
	inquiry recovery.Inquiry
	home    recovery.Home
	// finding is what to hold against the suspects, if the dataflow runs without them.
	finding recovery.Finding
	// provingSince, unless zero, is when the run began that will end the inquiry if it goes well.
	provingSince time.Time

	// pausedUntil, unless zero, keeps unasked changes away from a dataflow that bad workers stand in the
	// way of, but cannot be avoided by. pauses counts those since its last change.
	pausedUntil time.Time
	pauses      int
}

// Settled reports whether the dataflow runs, and may be moved to use the cluster better. It may not during
// an experiment, or while such a change would only fail again.
func (h *health) Settled() bool {
	return h.state == Up && len(h.inquiry.Suspects) == 0 && h.pausedUntil.IsZero()
}

// Suspects returns the workers that the dataflow is being tried without.
func (h *health) Suspects() []workerslot.WorkerID { return h.inquiry.Suspects }

// Wary reports whether the dataflow runs, and a change onto a bad worker would spoil its experiment or
// has just failed. Even a drain then waits, if it has only such workers to move to.
func (h *health) Wary() bool {
	return h.Live() && (len(h.inquiry.Suspects) > 0 || !h.pausedUntil.IsZero())
}

// evidenceOf returns what a worker's error says of workers.
func evidenceOf(from workerslot.WorkerID, blame *metadv1.Blame) (e recovery.Evidence) {
	peers := blame.GetPeerIds()
	for _, peer := range peers[:min(len(peers), maxBlamedPeers)] {
		if to := workerslot.WorkerID(peer); to != from {
			e.Links = append(e.Links, recovery.Link{from, to})
		}
	}
	if blame.GetSelf() {
		e.Blamed = append(e.Blamed, from)
	} else if len(e.Links) == 0 {
		e.Named = append(e.Named, from)
	}
	return e
}

// sceneOf returns where some jobs run now.
func (s *Set) sceneOf(jobs []*Job) recovery.Scene {
	var hosts []workerslot.WorkerID
	for _, j := range jobs {
		hosts = append(hosts, j.hosts...)
	}
	slices.Sort(hosts)
	return recovery.Scene{Catalog: s.head, Hosts: slices.Compact(hosts)}
}

// joiners returns the participants that a round is bringing some job to, and that run none of its jobs yet.
func (r *round) joiners() (joiners []workerslot.WorkerID) {
	hosts := r.set.sceneOf(r.jobs).Hosts
	for _, j := range r.jobs {
		joiners = append(joiners, j.participants...)
	}
	slices.Sort(joiners)
	return slices.DeleteFunc(slices.Compact(joiners), func(w workerslot.WorkerID) bool { return has(hosts, w) })
}

// inquire takes the evidence of a fault that is about to take the dataflow down.
func (f *Dataflow) inquire(why fault) {
	s, e := f.set, why.evidence
	if f.provingSince = (time.Time{}); e.Empty() {
		return // an experiment that this has cut short is simply run again
	}
	if r := f.round; r != nil && r.requested() && why.own {
		// Whoever reports it, a change that fails may have failed because of the workers that it brought in.
		e.Named = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Named, r.joiners()))))
	}
	if suspects := f.inquiry.Suspects; len(suspects) > 0 {
		f.logf("experiment_failed", "it fails without %s too: %s", s.names(suspects), why.cause)
	}
	f.inquiry = f.inquiry.Failed(s.sceneOf(f.jobs), e, s.clock.Now())
	f.finding = recovery.Finding{Reason: why.cause, Unsteady: len(e.Crashed) > 0}
}

func (f *Dataflow) logf(kind, format string, args ...any) {
	if stored := f.set.head.Job(f.jobs[0].id); stored != nil {
		f.set.journal.Logf(kind, stored.Name, format, args...)
	}
}

func (s *Set) names(workers []workerslot.WorkerID) string {
	names := make([]string, len(workers))
	for i, w := range workers {
		names[i] = s.members.Name(w)
	}
	return strings.Join(names, ", ")
}

// planRebuild places the dataflow away from its suspects and from avoided workers, as far as there is room.
func (f *Dataflow) planRebuild() (plan scale.Plan, err error) {
	s, jobs := f.set, f.JobIDs()
	avoided, closed := s.avoid.Avoided(jobs), s.avoid.Closed(jobs)
	without := func(suspects []workerslot.WorkerID) bool {
		plan, err = recovery.PlanWithout(recovery.Cordoned(s.journal.Cluster(), closed), jobs, f.home, slices.Concat(suspects, avoided))
		if err != nil && len(closed) > 0 {
			plan, err = recovery.PlanWithout(s.journal.Cluster(), jobs, f.home, suspects)
		}
		return err == nil
	}
	if suspects := f.inquiry.Suspects; len(suspects) > 0 {
		if without(suspects) {
			f.logf("experiment", "trying it without %s", s.names(suspects))
			return plan, nil
		}
		f.inquiry = f.inquiry.NoRoom()
	}
	if !without(nil) && f.home != nil { // its home may be what leaves no room
		f.home = nil
		without(nil)
	}
	return plan, err
}

// noteHome remembers where a rebuild's plan takes the actors from, if it is an experiment.
func (f *Dataflow) noteHome(plan scale.Plan) {
	if len(f.inquiry.Suspects) == 0 {
		f.home = nil
	} else {
		f.home = f.home.After(plan)
	}
}

// beginProof is called when the dataflow begins to run in a new layout.
func (f *Dataflow) beginProof() {
	if f.inquiry.Open() {
		f.provingSince = f.set.clock.Now()
	}
}

// judge is called after each checkpoint. Once the dataflow has run for long enough, the workers that it
// has done without are avoided.
func (f *Dataflow) judge() {
	s := f.set
	direct := f.inquiry.Direct && len(f.inquiry.Suspects) > 0
	if f.provingSince.IsZero() || !direct && s.clock.Since(f.provingSince) < s.avoid.Proof() {
		return
	}
	scene, experiment := s.sceneOf(f.jobs), len(f.inquiry.Suspects) > 0
	var guilty []workerslot.WorkerID
	f.inquiry, guilty = f.inquiry.Ran(scene)
	f.home, f.provingSince = nil, time.Time{}
	if !experiment {
		return
	}
	for _, w := range s.avoid.Avoided(f.JobIDs()) {
		if has(scene.Hosts, w) {
			s.avoid.Vouch(w)
		}
	}
	f.avoid(guilty, f.finding)
	f.notifySettled()
}

// avoid has the dataflow keep off some workers. If too many are avoided already, it stays as it is instead.
func (f *Dataflow) avoid(workers []workerslot.WorkerID, finding recovery.Finding) {
	finding.Job = f.jobs[0].id
	var refused []workerslot.WorkerID
	for _, w := range workers {
		if !f.set.avoid.Add(w, finding) {
			refused = append(refused, w)
		}
	}
	if len(refused) > 0 {
		f.pause(f.set.names(refused) + " cannot be avoided, as that would be over half of the workers")
	}
}

func (f *Dataflow) pause(why string) {
	f.pauses++
	pause := retry.Pause(f.pauses, recovery.ShortestAvoidance, recovery.LongestAvoidance)
	f.pausedUntil = f.set.clock.Now().Add(pause)
	f.logf("auto_scale_paused", "for %v: %s", pause, why)
	f.Wake()
}

// checkPause ends a pause whose time is up.
func (f *Dataflow) checkPause() {
	if !f.pausedUntil.IsZero() && f.timer.Due(f.pausedUntil) {
		f.pausedUntil = time.Time{}
		f.notifySettled()
	}
}

func (f *Dataflow) notifySettled() {
	for _, j := range f.jobs {
		f.set.notify(JobSettled{j.id})
	}
}
