package splits

import (
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// A Batch is the splits that one listing added or withdrew.
type Batch struct {
	Job    catalog.JobID
	feed   *feed
	splits []catalog.SplitID
}

// AwaitsWrite lets a batch wait until it is stored. Then it goes to Deliver.
func (Batch) AwaitsWrite() {}

// Deliver sends a stored batch to its readers. If the listing has ended, every worker of the source
// is told so. It reports false if the job has stopped meanwhile; otherwise the job is due for a Run.
func (fs *Feeds) Deliver(b Batch) bool {
	if fs.find(b.Job, b.feed.fragment) != b.feed {
		return false
	}
	b.feed.storing = false
	fragment := fs.journal.Durable().Fragment(b.feed.fragment)
	shares := map[workerslot.WorkerID][]catalog.Split{}
	for _, id := range b.splits {
		if i, unfinished := fragment.Source.Find(id); unfinished {
			split := fragment.Source.Splits[i]
			w := readerOf(fragment, split)
			shares[w] = append(shares[w], split)
		}
	}
	for _, w := range fragment.Layout.Counts().Workers() {
		if s := fs.members.Session(w); s != nil {
			s.AssignSplits(b.Job, fragment, shares[w])
		}
	}
	return true
}

// SendAll sends a worker every unfinished split that its actors of a stored job have.
func SendAll(s *wire.Session, j *catalog.Job) {
	onWorker := func(a workerslot.Actor) bool { return a.Worker == s.Worker }
	for _, fragment := range j.Fragments {
		if fragment.Source == nil || !slices.ContainsFunc(fragment.Layout.Actors(), onWorker) {
			continue
		}
		var share []catalog.Split
		for _, split := range fragment.Source.Splits {
			if readerOf(fragment, split) == s.Worker {
				share = append(share, split)
			}
		}
		s.AssignSplits(j.ID, fragment, share)
	}
}

func readerOf(f *catalog.Fragment, s catalog.Split) workerslot.WorkerID {
	actor, _ := f.Layout.Actor(s.Actor)
	return actor.Worker
}
