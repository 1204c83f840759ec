package coordinator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// describe sets a task's outcome to what a plan will do. A dry run and a real one share it.
func (c *Coordinator) describe(t *task, plan scale.Plan) {
	t.outcome = &metadv1.Outcome{
		Revision: uint64(c.head.Header().Revision), Fragments: describeChanges(plan), Notes: plan.Notes, DryRun: t.dryRun,
	}
	for _, j := range plan.Jobs {
		t.actsOn(j)
	}
}

func describeChanges(plan scale.Plan) []*metadv1.FragmentChange {
	changes := make([]*metadv1.FragmentChange, len(plan.Changes))
	for i, fc := range plan.Changes {
		changes[i] = describeChange(fc)
	}
	return changes
}

func (t *task) actsOn(j *catalog.Job) {
	t.outcome.Jobs = append(t.outcome.Jobs, &metadv1.JobName{Id: uint32(j.ID), Name: j.Name})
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
	omitBystanders(d)
	return d
}

// omitBystanders keeps a wide fragment's answer, which is stored for an hour, to the size of its change.
func omitBystanders(d *metadv1.FragmentChange) {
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
	for move := range movedSplits(fc.Before, fc.After) {
		if move.from != move.to {
			between(move.from, move.to).Splits++
		}
	}
	return slices.SortedFunc(maps.Values(moves), func(a, b *metadv1.Move) int {
		return cmp.Or(cmp.Compare(a.GetFromWorkerId(), b.GetFromWorkerId()), cmp.Compare(a.GetToWorkerId(), b.GetToWorkerId()))
	})
}

// summarize says in a line what these changes do to one job.
func summarize(changes []*metadv1.FragmentChange, job string) string {
	var names []string
	var added, removed, vnodes, splits int
	for _, d := range changes {
		if name, ours := strings.CutPrefix(d.GetName(), job+"/"); ours {
			names = append(names, name)
			added, removed, vnodes = added+len(d.GetAddedActors()), removed+len(d.GetRemovedActors()), vnodes+int(d.GetMovedVnodes())
			for _, move := range d.GetMoves() {
				splits += int(move.GetSplits())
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
	deeds := slices.Concat(counted(added, "actor", "added"), counted(removed, "actor", "removed"),
		counted(vnodes, "vnode", "moved"), counted(splits, "split", "moved"))
	return strings.Join(append(deeds, "in "+strings.Join(names, ", ")), ", ")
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
