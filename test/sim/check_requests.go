package sim

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/workerslot"
)

// applied is a call whose receipt is in a write.
type applied struct {
	*call
	outcome *metadv1.Outcome
}

func (r applied) actsOn(id catalog.JobID) bool {
	return slices.ContainsFunc(r.outcome.GetJobs(), func(j *metadv1.JobName) bool { return catalog.JobID(j.GetId()) == id })
}

func (a *audit) decodeReceipt(r *catalog.Receipt) *metadv1.Outcome {
	outcome := &metadv1.Outcome{}
	if err := proto.Unmarshal(r.Answer, outcome); err != nil {
		a.failf(storedForm, "the receipt of %s does not decode: %v", r.ID, err)
	}
	return outcome
}

// checkRequests finds the calls that a write applies, and has each one's effect be in that write.
func (a *audit) checkRequests(w *write) {
	for receipt := range w.after.Receipts() {
		old := w.before.Receipt(receipt.ID)
		if old == receipt || old != nil && old.Time.Equal(receipt.Time) {
			continue
		}
		r := applied{call: a.byID[receipt.ID], outcome: a.decodeReceipt(receipt)}
		a.note("applied: "+r.kind(), string(r.id))
		if old != nil || r.refused || r.outcome.GetDryRun() {
			a.failf(exactlyOnce, "%s is applied, though it was applied before, refused, or a dry run", r.id)
		}
		// A later change in the same write may hide its effect.
		last := catalog.Revision(r.outcome.GetRevision()) == w.after.Header().Revision
		// A rebalance stores each dataflow's part by itself, and its receipt after the last.
		_, inParts := r.request.(*metadv1.RebalanceRequest)
		if last && !inParts && !tookEffect(w, r) {
			a.failf(exactlyOnce, "%s has its receipt, but not its whole effect", r.id)
		}
		a.checkStateKept(w, r)
		w.applied = append(w.applied, r)
	}
}

func tookEffect(w *write, r applied) bool {
	for _, change := range r.outcome.GetFragments() {
		f := w.after.Fragment(catalog.FragmentID(change.GetFragmentId()))
		if f == nil {
			return false
		}
		counts := f.Layout.Counts()
		for _, share := range change.GetWorkers() {
			if counts[workerslot.WorkerID(share.GetWorkerId())] != int(share.GetActorsAfter()) {
				return false
			}
		}
	}
	switch request := r.request.(type) {
	case *metadv1.CreateJobRequest:
		return w.after.JobNamed(request.GetSpec().GetName()) != nil
	case *metadv1.DropJobRequest:
		return w.after.JobNamed(request.GetJob()) == nil
	case *metadv1.SuspendJobRequest:
		return w.after.JobNamed(request.GetJob()).State == catalog.Suspended
	case *metadv1.ResumeJobRequest:
		return w.after.JobNamed(request.GetJob()).State == catalog.Running
	case *metadv1.RescheduleRequest:
		return w.after.Header().Revision > w.before.Header().Revision+1 || shifted(w, request)
	}
	return true
}

// shifted reports whether a write changes the counts of actors by exactly a request's deltas.
func shifted(w *write, request *metadv1.RescheduleRequest) bool {
	for id, byWorker := range request.GetPlan() {
		if !slices.ContainsFunc(slices.Collect(maps.Values(byWorker.GetDeltas())), func(n int32) bool { return n != 0 }) {
			continue
		}
		want := w.before.Fragment(catalog.FragmentID(id)).Layout.Counts()
		for worker, delta := range byWorker.GetDeltas() {
			want[workerslot.WorkerID(worker)] += int(delta)
		}
		maps.DeleteFunc(want, func(_ workerslot.WorkerID, n int) bool { return n == 0 })
		if !maps.Equal(want, w.after.Fragment(catalog.FragmentID(id)).Layout.Counts()) {
			return false
		}
	}
	return true
}

// checkAskedFor has the changes that only a request can make come with a receipt.
func (a *audit) checkAskedFor(w *write, was, is *catalog.Job) {
	elastic := func(p catalog.Policy) bool { return p == catalog.Adaptive || p == catalog.ByLoad }
	resized := func(f *catalog.Fragment) bool {
		return len(layoutIn(was, f.ID).Actors()) != len(f.Layout.Actors()) && !elastic(w.before.Group(f.ID).Policy) && !elastic(w.after.Group(f.ID).Policy)
	}
	j := is
	switch {
	case is == nil:
		j = was
	case was == nil || (was.State == catalog.Suspended) != (is.State == catalog.Suspended):
	case was.Revision == is.Revision:
		return
	case slices.ContainsFunc(is.Fragments, func(f *catalog.Fragment) bool { return was.Fragment(f.ID) == nil || resized(f) }):
	default:
		return
	}
	if !slices.ContainsFunc(w.applied, func(r applied) bool { return r.actsOn(j.ID) }) {
		a.failf(exactlyOnce, "job %s is changed with no receipt", j.Name)
	}
}

// answered holds an answer against the store as it is at that moment.
func (a *audit) answered(c *call, answer coordinator.Answer) {
	receipt := a.store.catalog.Receipt(c.id)
	switch {
	case errors.Is(answer.Err, coordinator.ErrNotStarted):
		a.note("stored, and did not start: "+c.kind(), string(c.id))
		if receipt == nil || receipt.Failure != answer.Err.Error() {
			a.failf(exactlyOnce, "%s fails in a way that is not stored: %v", c.id, answer.Err)
		}
	case answer.Err != nil:
		a.note("refused: "+c.kind(), string(c.id))
		if c.refused = true; receipt != nil {
			a.failf(exactlyOnce, "%s is refused, though it was applied: %v", c.id, answer.Err)
		}
	case receipt != nil:
		if receipt.Starting != 0 || receipt.Failure != "" || !proto.Equal(a.decodeReceipt(receipt), answer.Outcome) {
			a.failf(exactlyOnce, "%s gets an answer other than its first", c.id)
		}
	case !answer.Outcome.GetDryRun() && !mayDoNothing(c.request, answer.Outcome):
		a.failf(exactlyOnce, "%s is acknowledged, but not stored", c.id)
	}
}

func mayDoNothing(request coordinator.Request, outcome *metadv1.Outcome) bool {
	switch request.(type) {
	case *metadv1.RescheduleRequest, *metadv1.ScaleJobRequest, *metadv1.RebalanceRequest, *metadv1.MoveRequest, *metadv1.UpdateJobRequest:
		return len(outcome.GetJobs()) == 0
	case *metadv1.SuspendJobRequest, *metadv1.ResumeJobRequest, *metadv1.ResumeAllJobsRequest:
		return len(outcome.GetNotes()) > 0
	}
	return false
}
