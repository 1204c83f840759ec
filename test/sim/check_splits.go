package sim

import (
	"maps"
	"slices"

	"github.com/metad/metad/catalog"
)

// splitLedger has how many records of each split are in committed epochs.
type splitLedger map[fragmentSplit]int

type fragmentSplit struct {
	fragment catalog.FragmentID
	split    string
}

// checkReads has a committed epoch go on from where the last left off, by the stored readers.
func (a *audit) checkReads(f *catalog.Fragment, saved *file) {
	if len(saved.reads) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(saved.reads)) {
		read, key := saved.reads[id], fragmentSplit{f.ID, id}
		if read.from != a.splitLedger[key] {
			a.failf(readOnce, "split %s of fragment %d goes on from record %d, not %d", id, f.ID, read.from, a.splitLedger[key])
		}
		if i, found := f.Source.Find(catalog.SplitID(id)); !found || f.Source.Splits[i].Actor != read.actor {
			a.failf(oneOwner, "split %s of fragment %d was read by actor %d, which does not have it", id, f.ID, read.actor)
		}
		a.splitLedger[key] = read.to
	}
}

func (a *audit) readWhole(f *catalog.Fragment, split string) bool {
	return a.splitLedger[fragmentSplit{f.ID, split}] == a.sources[f.Config].records[split]
}

// checkSources has splits forgotten only once they are read, and listed only in their source's turn.
func (a *audit) checkSources(w *write, was, is *catalog.Job) {
	ahead := 0 // sources that hold a turn
	for _, f := range is.Fragments {
		if f.Source == nil {
			continue
		}
		waits := is.MaxConcurrent > 0 && ahead >= is.MaxConcurrent
		if old := was.Fragment(f.ID); old != nil && old.Source != f.Source {
			a.checkForgotten(old, f)
			listed := old.Source.Cursor != f.Source.Cursor
			if listed && waits && !old.Source.Endless && w.mentions(is.Name, "job_updated") == 0 {
				a.failf(phased, "%s/%s is listed while %d sources before it are being read", is.Name, f.Name, ahead)
			}
		}
		if waits && f.Source.Cursor == "" {
			a.note("source waited for its turn", f.Name)
		}
		if !f.Source.Exhausted() && !f.Source.Endless {
			ahead++
		}
		if is.State == catalog.Finished && !f.Source.Exhausted() {
			a.failf(readOnce, "job %s has finished before its source %s", is.Name, f.Name)
		}
	}
}

func (a *audit) checkForgotten(was, is *catalog.Fragment) {
	for _, s := range was.Source.Splits {
		if _, kept := is.Source.Find(s.ID); !kept && !s.Withdrawn && !a.readWhole(is, string(s.ID)) {
			a.failf(readOnce, "split %s of fragment %d is forgotten before its end", s.ID, is.ID)
		}
	}
	if is.Source.Exhausted() {
		for _, id := range a.sources[is.Config].wanted() {
			if !a.readWhole(is, id) {
				a.failf(readOnce, "split %s of fragment %d was skipped", id, is.ID)
			}
		}
	}
}
