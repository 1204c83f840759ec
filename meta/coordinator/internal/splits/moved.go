package splits

import (
	"iter"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Move is a split that gets another reader, on the same worker or not.
type Move struct {
	Split    catalog.SplitID
	From, To workerslot.WorkerID
}

// Moved yields the splits whose reader differs between two versions of a fragment.
func Moved(before, after *catalog.Fragment) iter.Seq[Move] {
	return func(yield func(Move) bool) {
		if before == nil || before.Source == nil || after.Source == nil {
			return
		}
		for _, was := range before.Source.Splits {
			if i, found := after.Source.Find(was.ID); found {
				is := after.Source.Splits[i]
				move := Move{Split: was.ID, From: readerOf(before, was), To: readerOf(after, is)}
				if (is.Actor != was.Actor || move.From != move.To) && !yield(move) {
					return
				}
			}
		}
	}
}

// Released returns the splits of a job that get a new reader, by the worker of their old one.
func Released(before, after *catalog.Job) map[workerslot.WorkerID][]*metadv1.SplitIds {
	released := map[workerslot.WorkerID][]*metadv1.SplitIds{}
	for _, f := range before.Fragments {
		byWorker := map[workerslot.WorkerID][]string{}
		for move := range Moved(f, after.Fragment(f.ID)) {
			byWorker[move.From] = append(byWorker[move.From], string(move.Split))
		}
		for w, ids := range byWorker {
			released[w] = append(released[w], &metadv1.SplitIds{FragmentId: uint32(f.ID), Ids: ids})
		}
	}
	return released
}
