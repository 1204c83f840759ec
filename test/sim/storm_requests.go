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
	r := s.requester
	for _, draw := range []func() coordinator.Request{
		r.create, r.create, r.reschedule, r.reschedule, r.scale, r.update, r.update, r.stopOrStart, r.stopOrStart, r.markWorkers, r.rebalance,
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
		s.ask(s.requester.create())
	default:
		s.ask(draw())
	}
}

// A requester draws what clients ask for: random jobs, and requests that aim by the store. The storm decides when.
type requester struct{ *world }

// anyJob returns a stored job, or an empty one whose name may or may not exist soon.
func (r requester) anyJob() *catalog.Job {
	for range 3 {
		if j := pick(r.dice, slices.Collect(r.store.catalog.Jobs())...); j != nil && (j.State != catalog.Finished || r.oneIn(4)) && !r.oneIn(3) {
			return j
		}
	}
	return &catalog.Job{Name: r.anyJobName()}
}

func (r requester) anyJobName() string { return fmt.Sprint("j", r.between(1, maxJobs)) }

func (r requester) anyPolicy() string { return pick(r.dice, "adaptive", "adaptive", "1", "2", "3") }

func (r requester) create() coordinator.Request {
	name := r.anyJobName()
	for tries := 0; tries < 3 && r.store.catalog.JobNamed(name) != nil; tries++ {
		name = r.anyJobName()
	}
	spec := r.drawJob(name)
	if r.meter != nil && !r.oneIn(3) {
		spec.Balance = metadv1.Balance_BALANCE_LOAD
	}
	if r.meter != nil && r.oneIn(2) {
		spec.Parallelism, spec.Autoscale = "load", &metadv1.Autoscale{DownAfter: durationpb.New(500 * ms)}
	}
	return &metadv1.CreateJobRequest{Spec: spec}
}

// defining is a request that creates or updates a job.
type defining interface{ GetSpec() *metadv1.JobSpec }

func (r requester) update() coordinator.Request {
	name := r.anyJob().Name
	for _, c := range slices.Backward(r.calls) {
		if defined, ok := c.request.(defining); ok && defined.GetSpec().GetName() == name && r.store.catalog.Receipt(c.id) != nil {
			return &metadv1.UpdateJobRequest{Spec: r.vary(defined.GetSpec()), AllowStateLoss: !r.oneIn(4), DryRun: r.oneIn(12)}
		}
	}
	return r.create()
}

func (r requester) reschedule() coordinator.Request {
	request := &metadv1.RescheduleRequest{Plan: map[uint32]*metadv1.WorkerDeltas{}, ResolveNoShuffle: !r.oneIn(8), DryRun: r.oneIn(12)}
	workers := slices.Collect(r.store.catalog.Workers())
	for range r.between(1, 2) {
		f := pick(r.dice, r.anyJob().Fragments...)
		if f == nil || len(workers) == 0 {
			continue
		}
		deltas, shape := map[uint32]int32{}, r.IntN(4)
		if f.Single || shape != 0 {
			deltas[uint32(pick(r.dice, workers...).ID)]++
		}
		if f.Single || shape != 1 {
			deltas[uint32(pick(r.dice, f.Layout.Actors()...).Worker)]--
		}
		request.Plan[uint32(f.ID)] = &metadv1.WorkerDeltas{Deltas: deltas}
	}
	if r.oneIn(5) {
		request.Revision = new(uint64(r.store.catalog.Header().Revision))
	}
	return request
}

func (r requester) scale() coordinator.Request {
	j := r.anyJob()
	request := &metadv1.ScaleJobRequest{Job: j.Name, Parallelism: pick(r.dice, r.anyPolicy(), "5"), DryRun: r.oneIn(12)}
	if f := pick(r.dice, j.Fragments...); f != nil && r.oneIn(3) {
		request.Fragment = f.Name
	}
	return request
}

func (r requester) rebalance() coordinator.Request {
	return &metadv1.RebalanceRequest{IncludeCustom: r.oneIn(2), DryRun: r.oneIn(12)}
}

func (r requester) stopOrStart() coordinator.Request {
	j := r.anyJob()
	if j.State == catalog.Suspended && !r.oneIn(4) {
		return &metadv1.ResumeJobRequest{Job: j.Name}
	}
	drop := &metadv1.DropJobRequest{Job: j.Name, Force: r.oneIn(3)}
	return pick[coordinator.Request](r.dice, drop, drop,
		&metadv1.SuspendJobRequest{Job: j.Name, Force: r.oneIn(3)},
		&metadv1.SuspendJobRequest{Job: j.Name},
		&metadv1.ResumeJobRequest{Job: j.Name},
		&metadv1.RestartJobRequest{Job: j.Name},
	)
}

func (r requester) markWorkers() coordinator.Request {
	var names []string
	for range r.between(1, 2) {
		if w := pick(r.dice, slices.Collect(r.store.catalog.Workers())...); w != nil {
			names = append(names, w.Name)
		}
	}
	return pick[coordinator.Request](r.dice,
		&metadv1.CordonWorkersRequest{Workers: names},
		&metadv1.DrainWorkersRequest{Workers: names},
		&metadv1.DrainWorkersRequest{Workers: names, DryRun: r.oneIn(3)},
		&metadv1.UncordonWorkersRequest{Workers: names},
		&metadv1.UncordonWorkersRequest{Workers: names},
		&metadv1.RemoveWorkersRequest{Workers: names},
	)
}
