package splits

import (
	"maps"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// Finished gathers the splits that were read to their end before one barrier. The zero value is empty.
type Finished struct {
	bySource map[catalog.FragmentID]map[catalog.SplitID]bool
}

// Add takes a worker's word that it has finished some splits, for those that were its to read.
func (fin *Finished) Add(f *catalog.Fragment, w workerslot.WorkerID, ids []string) {
	if f.Source == nil {
		return
	}
	if fin.bySource == nil {
		fin.bySource = map[catalog.FragmentID]map[catalog.SplitID]bool{}
	}
	if fin.bySource[f.ID] == nil {
		fin.bySource[f.ID] = map[catalog.SplitID]bool{}
	}
	for _, id := range ids {
		if i, found := f.Source.Find(catalog.SplitID(id)); found && readerOf(f, f.Source.Splits[i]) == w {
			fin.bySource[f.ID][catalog.SplitID(id)] = true
		}
	}
}

// RemoveFrom takes a job's finished splits out of the catalog, also those that the same barrier moved.
func (fin *Finished) RemoveFrom(head *catalog.Catalog, job catalog.JobID) {
	if len(fin.bySource) == 0 {
		return
	}
	stored := head.Job(job)
	var changed []*catalog.Fragment
	for _, f := range stored.Fragments {
		if splits := fin.bySource[f.ID]; len(splits) > 0 {
			next := *f
			next.Source = f.Source.Finish(slices.Collect(maps.Keys(splits)))
			changed = append(changed, &next)
		}
	}
	if len(changed) > 0 {
		head.PutJob(stored.With(changed...))
	}
}
