// Package outcome tells callers and operators what a plan does. A dry run and a real one share it.
package outcome

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/splits"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// Of returns the answer to a request that has this plan, but for its revision.
func Of(plan scale.Plan) *metadv1.Outcome {
	o := &metadv1.Outcome{Fragments: Changes(plan), Notes: plan.Notes, Balances: describeBalances(plan)}
	for _, j := range plan.Jobs {
		o.Jobs = append(o.Jobs, JobName(j))
	}
	return o
}

// Rebased returns the outcome of a plan that has been rebased, from the outcome that it had before.
// It reuses that one's parts.
// Only ids and the moves of splits can differ, so that costs much less than Of.
func Rebased(was *metadv1.Outcome, plan scale.Plan) *metadv1.Outcome {
	known := make(map[string]*metadv1.FragmentChange, len(was.GetFragments()))
	for _, d := range was.GetFragments() {
		known[d.GetName()] = d
	}
	o := Of(scale.Plan{Jobs: plan.Jobs, Notes: slices.Clone(plan.Notes)})
	o.Balances = was.GetBalances()
	for _, fc := range plan.Changes {
		d := known[fc.Name]
		if d == nil || fc.Before != nil && fc.After.Source != nil {
			d = describeChange(fc)
		}
		// New actors have the highest ids, so they come last.
		actors := fc.After.Layout.Actors()
		for i, a := range actors[len(actors)-len(d.GetAddedActors()):] {
			d.AddedActors[i] = uint32(a.ID)
		}
		d.FragmentId, o.Fragments = uint32(fc.After.ID), append(o.Fragments, d)
	}
	return o
}

// Changes describes each fragment that a plan changes.
func Changes(plan scale.Plan) []*metadv1.FragmentChange {
	changes := make([]*metadv1.FragmentChange, len(plan.Changes))
	for i, fc := range plan.Changes {
		changes[i] = describeChange(fc)
	}
	return changes
}

// JobName returns how an outcome names a job.
func JobName(j *catalog.Job) *metadv1.JobName {
	return &metadv1.JobName{Id: uint32(j.ID), Name: j.Name}
}

func describeChange(fc scale.Change) *metadv1.FragmentChange {
	var before *workerslot.Layout
	if fc.Before != nil {
		before = fc.Before.Layout
	}
	d := &metadv1.FragmentChange{
		FragmentId: uint32(fc.After.ID), Name: fc.Name,
		Workers: describeShares(before, fc.After.Layout), Moves: describeMoves(fc, before),
	}
	added, removed := workerslot.Diff(before, fc.After.Layout)
	for _, a := range added {
		d.AddedActors = append(d.AddedActors, uint32(a.ID))
	}
	for _, a := range removed {
		d.RemovedActors = append(d.RemovedActors, uint32(a.ID))
	}
	for _, move := range d.GetMoves() {
		d.MovedVnodes += move.GetVnodes()
	}
	omitUnchanged(d)
	return d
}

// omitUnchanged leaves out the workers of a wide fragment that the change does not touch. The answer is
// stored for an hour, so its size should follow the change and not the fragment.
func omitUnchanged(d *metadv1.FragmentChange) {
	const few = 12
	all := len(d.GetWorkers())
	if all <= few {
		return
	}
	movers := map[uint32]bool{}
	for _, move := range d.GetMoves() {
		movers[move.GetFromWorkerId()], movers[move.GetToWorkerId()] = true, true
	}
	d.Workers = slices.DeleteFunc(d.Workers, func(w *metadv1.WorkerChange) bool {
		return !movers[w.GetWorkerId()] && w.GetActorsBefore() == w.GetActorsAfter()
	})
	d.OmittedWorkers = uint32(all - len(d.GetWorkers()))
}

func describeShares(before, after *workerslot.Layout) []*metadv1.WorkerChange {
	shares := map[workerslot.WorkerID]*metadv1.WorkerChange{}
	shareOf := func(a workerslot.Actor) *metadv1.WorkerChange {
		if shares[a.Worker] == nil {
			shares[a.Worker] = &metadv1.WorkerChange{WorkerId: uint32(a.Worker)}
		}
		return shares[a.Worker]
	}
	if before != nil {
		for _, a := range before.Actors() {
			share := shareOf(a)
			share.ActorsBefore++
			share.VnodesBefore += uint32(a.VNodes.Len())
		}
	}
	for _, a := range after.Actors() {
		share := shareOf(a)
		share.ActorsAfter++
		share.VnodesAfter += uint32(a.VNodes.Len())
	}
	return slices.SortedFunc(maps.Values(shares), func(a, b *metadv1.WorkerChange) int {
		return cmp.Compare(a.GetWorkerId(), b.GetWorkerId())
	})
}

func describeMoves(fc scale.Change, before *workerslot.Layout) []*metadv1.Move {
	moves := map[[2]workerslot.WorkerID]*metadv1.Move{}
	between := func(from, to workerslot.WorkerID) *metadv1.Move {
		key := [2]workerslot.WorkerID{from, to}
		if moves[key] == nil {
			moves[key] = &metadv1.Move{FromWorkerId: uint32(from), ToWorkerId: uint32(to)}
		}
		return moves[key]
	}
	for _, move := range workerslot.Moves(before, fc.After.Layout) {
		between(move.From, move.To).Vnodes = uint32(move.VNodes)
	}
	for move := range splits.Moved(fc.Before, fc.After) {
		if move.From != move.To {
			between(move.From, move.To).Splits++
		}
	}
	return slices.SortedFunc(maps.Values(moves), func(a, b *metadv1.Move) int {
		return cmp.Or(cmp.Compare(a.GetFromWorkerId(), b.GetFromWorkerId()), cmp.Compare(a.GetToWorkerId(), b.GetToWorkerId()))
	})
}

// Summary says in a line what these changes do to one job.
func Summary(changes []*metadv1.FragmentChange, job string) string {
	var names []string
	var added, removed, vnodes, movedSplits int
	for _, d := range changes {
		if name, ours := strings.CutPrefix(d.GetName(), job+"/"); ours {
			names = append(names, name)
			added, removed, vnodes = added+len(d.GetAddedActors()), removed+len(d.GetRemovedActors()), vnodes+int(d.GetMovedVnodes())
			for _, move := range d.GetMoves() {
				movedSplits += int(move.GetSplits())
			}
		}
	}
	if len(names) == 0 {
		return "no actor moved"
	}
	const shown = 5
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("%d more", len(names)-shown))
	}
	phrases := slices.Concat(counted(added, "actor", "added"), counted(removed, "actor", "removed"),
		counted(vnodes, "vnode", "moved"), counted(movedSplits, "split", "moved"))
	return strings.Join(append(phrases, "in "+strings.Join(names, ", ")), ", ")
}

// counted gives a phrase such as "2 actors added", or none for a count of 0.
func counted(n int, noun, verb string) []string {
	switch n {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("1 %s %s", noun, verb)}
	default:
		return []string{fmt.Sprintf("%d %ss %s", n, noun, verb)}
	}
}
