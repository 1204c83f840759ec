package sim

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

// maxJobs bounds the names of a storm's jobs, so that requests collide.
const maxJobs = 5

// requests returns the things that clients do in this storm. They aim by the store, and may miss.
func (s *storm) requests() []func() {
	var acts []func()
	for _, draw := range []func() coordinator.Request{
		s.create, s.create, s.reschedule, s.reschedule, s.scale, s.update, s.update, s.stopOrStart, s.stopOrStart, s.markWorkers, s.rebalance,
	} {
		acts = append(acts, func() { s.askOrRestock(draw) })
	}
	return s.some(acts...)
}

// askOrRestock keeps a storm from spending itself on a cluster with no room or no job.
func (s *storm) askOrRestock(draw func() coordinator.Request) {
	workers, jobs := slices.Collect(s.store.catalog.Workers()), slices.Collect(s.store.catalog.Jobs())
	switch {
	case len(workers) > 0 && !slices.ContainsFunc(workers, (*catalog.Worker).Schedulable) && s.oneIn(2):
		s.join()
		s.ask(&metadv1.UncordonWorkersRequest{Workers: []string{pick(s.dice, workers...).Name}})
	case len(jobs) < maxJobs && !slices.ContainsFunc(jobs, func(j *catalog.Job) bool { return j.State != catalog.Finished }):
		s.ask(s.create())
	default:
		s.ask(draw())
	}
}

// anyJob returns a stored job, or an empty one whose name may or may not exist soon.
func (s *storm) anyJob() *catalog.Job {
	for range 3 {
		if j := pick(s.dice, slices.Collect(s.store.catalog.Jobs())...); j != nil && (j.State != catalog.Finished || s.oneIn(4)) && !s.oneIn(3) {
			return j
		}
	}
	return &catalog.Job{Name: s.anyJobName()}
}

func (s *storm) anyJobName() string { return fmt.Sprint("j", s.between(1, maxJobs)) }

func (s *storm) anyPolicy() string { return pick(s.dice, "adaptive", "adaptive", "1", "2", "3") }

func (s *storm) create() coordinator.Request {
	name := s.anyJobName()
	for tries := 0; tries < 3 && s.store.catalog.JobNamed(name) != nil; tries++ {
		name = s.anyJobName()
	}
	spec := s.drawJob(name)
	if s.meter != nil && !s.oneIn(3) {
		spec.Balance = metadv1.Balance_BALANCE_LOAD
	}
	if s.meter != nil && s.oneIn(2) {
		spec.Parallelism, spec.Autoscale = "load", &metadv1.Autoscale{DownAfter: durationpb.New(500 * ms)}
	}
	return &metadv1.CreateJobRequest{Spec: spec}
}

// defining is a request that creates or updates a job.
type defining interface{ GetSpec() *metadv1.JobSpec }

func (s *storm) update() coordinator.Request {
	name := s.anyJob().Name
	for _, c := range slices.Backward(s.calls) {
		if defined, ok := c.request.(defining); ok && defined.GetSpec().GetName() == name && s.store.catalog.Receipt(c.id) != nil {
			return &metadv1.UpdateJobRequest{Spec: s.vary(defined.GetSpec()), AllowStateLoss: !s.oneIn(4), DryRun: s.oneIn(12)}
		}
	}
	return s.create()
}

func (s *storm) reschedule() coordinator.Request {
	request := &metadv1.RescheduleRequest{Plan: map[uint32]*metadv1.WorkerDeltas{}, ResolveNoShuffle: !s.oneIn(8), DryRun: s.oneIn(12)}
	workers := slices.Collect(s.store.catalog.Workers())
	for range s.between(1, 2) {
		f := pick(s.dice, s.anyJob().Fragments...)
		if f == nil || len(workers) == 0 {
			continue
		}
		deltas, shape := map[uint32]int32{}, s.IntN(4)
		if f.Single || shape != 0 {
			deltas[uint32(pick(s.dice, workers...).ID)]++
		}
		if f.Single || shape != 1 {
			deltas[uint32(pick(s.dice, f.Layout.Actors()...).Worker)]--
		}
		request.Plan[uint32(f.ID)] = &metadv1.WorkerDeltas{Deltas: deltas}
	}
	if s.oneIn(5) {
		request.Revision = new(uint64(s.store.catalog.Header().Revision))
	}
	return request
}

func (s *storm) scale() coordinator.Request {
	j := s.anyJob()
	request := &metadv1.ScaleJobRequest{Job: j.Name, Parallelism: pick(s.dice, s.anyPolicy(), "5"), DryRun: s.oneIn(12)}
	if f := pick(s.dice, j.Fragments...); f != nil && s.oneIn(3) {
		request.Fragment = f.Name
	}
	return request
}

func (s *storm) rebalance() coordinator.Request {
	return &metadv1.RebalanceRequest{IncludeCustom: s.oneIn(2), DryRun: s.oneIn(12)}
}

func (s *storm) stopOrStart() coordinator.Request {
	j := s.anyJob()
	if j.State == catalog.Suspended && !s.oneIn(4) {
		return &metadv1.ResumeJobRequest{Job: j.Name}
	}
	drop := &metadv1.DropJobRequest{Job: j.Name, Force: s.oneIn(3)}
	return pick[coordinator.Request](s.dice, drop, drop,
		&metadv1.SuspendJobRequest{Job: j.Name, Force: s.oneIn(3)},
		&metadv1.SuspendJobRequest{Job: j.Name},
		&metadv1.ResumeJobRequest{Job: j.Name},
		&metadv1.RestartJobRequest{Job: j.Name},
	)
}

func (s *storm) markWorkers() coordinator.Request {
	var names []string
	for range s.between(1, 2) {
		if w := pick(s.dice, slices.Collect(s.store.catalog.Workers())...); w != nil {
			names = append(names, w.Name)
		}
	}
	return pick[coordinator.Request](s.dice,
		&metadv1.CordonWorkersRequest{Workers: names},
		&metadv1.DrainWorkersRequest{Workers: names},
		&metadv1.DrainWorkersRequest{Workers: names, DryRun: s.oneIn(3)},
		&metadv1.UncordonWorkersRequest{Workers: names},
		&metadv1.UncordonWorkersRequest{Workers: names},
		&metadv1.RemoveWorkersRequest{Workers: names},
	)
}
