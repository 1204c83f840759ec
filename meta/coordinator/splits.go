package coordinator

import (
	"iter"
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// deliver sends these splits of a durable batch to the workers that get any. If the listing has
// ended, every worker of the fragment gets the mark.
func (c *Coordinator) deliver(j *job, id catalog.FragmentID, splits []catalog.SplitID) {
	fragment := c.durable.Fragment(id)
	shares := map[workerslot.WorkerID][]*metadv1.AssignedSplit{}
	for _, split := range splits {
		if i, unfinished := fragment.Source.Find(split); unfinished {
			w := readerOf(fragment, fragment.Source.Splits[i])
			shares[w] = append(shares[w], encodeSplit(fragment.Source.Splits[i]))
		}
	}
	for _, w := range fragment.Layout.Counts().Workers() {
		if s := c.sessionOf(w); s != nil {
			c.sendSplits(s, j.id, fragment, shares[w])
		}
	}
}

// sendAllSplits sends a worker every unfinished split that its actors of a job have.
func (c *Coordinator) sendAllSplits(s *session, j *catalog.Job) {
	for _, fragment := range j.Fragments {
		if fragment.Source == nil || !hostsActor(fragment.Layout, s.worker) {
			continue
		}
		var share []*metadv1.AssignedSplit
		for _, split := range fragment.Source.Splits {
			if readerOf(fragment, split) == s.worker {
				share = append(share, encodeSplit(split))
			}
		}
		c.sendSplits(s, j.ID, fragment, share)
	}
}

func (c *Coordinator) sendSplits(s *session, id catalog.JobID, f *catalog.Fragment, share []*metadv1.AssignedSplit) {
	if len(share) > 0 || f.Source.Ended {
		c.send(s, &metadv1.Item{Kind: &metadv1.Item_AssignSplits{AssignSplits: &metadv1.AssignSplits{
			JobId: uint32(id), FragmentId: uint32(f.ID), Splits: share, End: f.Source.Ended,
		}}})
	}
}

func encodeSplit(s catalog.Split) *metadv1.AssignedSplit {
	return &metadv1.AssignedSplit{ActorId: uint32(s.Actor), Id: string(s.ID), Data: []byte(s.Data), Withdrawn: s.Withdrawn}
}

func readerOf(f *catalog.Fragment, s catalog.Split) workerslot.WorkerID {
	actor, _ := f.Layout.Actor(s.Actor)
	return actor.Worker
}

func hostsActor(l *workerslot.Layout, w workerslot.WorkerID) bool {
	for _, a := range l.Actors() {
		if a.Worker == w {
			return true
		}
	}
	return false
}

// noteFinished keeps, until the commit, those of a worker's finished splits that were its to finish.
func (r *round) noteFinished(f *catalog.Fragment, w workerslot.WorkerID, ids []string) {
	if f.Source == nil {
		return
	}
	if r.finished == nil {
		r.finished = map[catalog.FragmentID]map[catalog.SplitID]bool{}
	}
	if r.finished[f.ID] == nil {
		r.finished[f.ID] = map[catalog.SplitID]bool{}
	}
	for _, id := range ids {
		if i, found := f.Source.Find(catalog.SplitID(id)); found && readerOf(f, f.Source.Splits[i]) == w {
			r.finished[f.ID][catalog.SplitID(id)] = true
		}
	}
}

// finishSplits forgets a job's finished splits, also those that the same barrier moves.
func (c *Coordinator) finishSplits(id catalog.JobID, finished map[catalog.FragmentID]map[catalog.SplitID]bool) {
	if len(finished) == 0 {
		return
	}
	stored := c.head.Job(id)
	var changed []*catalog.Fragment
	for _, f := range stored.Fragments {
		if splits := finished[f.ID]; len(splits) > 0 {
			next := *f
			next.Source = f.Source.Finish(slices.Collect(maps.Keys(splits)))
			changed = append(changed, &next)
		}
	}
	if len(changed) > 0 {
		c.head.PutJob(stored.With(changed...))
	}
}

// A splitMove is a split that gets another reader, on the same worker or not.
type splitMove struct {
	split    catalog.SplitID
	from, to workerslot.WorkerID
}

// movedSplits yields the splits whose reader differs between two versions of a fragment.
func movedSplits(before, after *catalog.Fragment) iter.Seq[splitMove] {
	return func(yield func(splitMove) bool) {
		if before == nil || before.Source == nil || after.Source == nil {
			return
		}
		for _, was := range before.Source.Splits {
			if i, found := after.Source.Find(was.ID); found {
				is := after.Source.Splits[i]
				move := splitMove{split: was.ID, from: readerOf(before, was), to: readerOf(after, is)}
				if (is.Actor != was.Actor || move.from != move.to) && !yield(move) {
					return
				}
			}
		}
	}
}
