package sim

import (
	"fmt"
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
)

// pinLedger works out what must be kept from the stored owners, and not from the catalog's own index.
type pinLedger struct {
	// owners names one owner of each state that is pinned.
	owners map[fragmentEpoch]string
	// inBackup has all that each backup needs, noted when it was taken.
	inBackup map[backupID]map[fragmentEpoch]string
}

type backupID struct {
	sequence uint64
	time     int64
}

func idOf(b *catalog.Backup) backupID { return backupID{b.Sequence, b.Time.UnixNano()} }

// stateOf returns where a job has a fragment's state, and whether it has any.
func stateOf(j *catalog.Job, f *catalog.Fragment) (fragmentEpoch, bool) {
	if j.Committed > f.FirstEpoch {
		return fragmentEpoch{protocol.FragmentID(f.ID), protocol.Epoch(j.Committed)}, true
	}
	return fragmentEpoch{protocol.FragmentID(f.Origin.Fragment), protocol.Epoch(f.Origin.Epoch)}, f.Origin.Fragment != 0
}

func addStates(to map[fragmentEpoch]string, owner string, j *catalog.Job) {
	for _, f := range j.Fragments {
		if state, has := stateOf(j, f); has {
			to[state] = owner
		}
	}
}

// checkPins finds the state that the store needs after a write, all of which must be there.
func (a *audit) checkPins(w *write) {
	owners := map[fragmentEpoch]string{}
	for j := range w.after.Jobs() {
		addStates(owners, "job "+j.Name, j)
	}
	for s := range w.after.Savepoints() {
		for _, j := range s.Jobs {
			addStates(owners, "savepoint "+s.Name, j)
		}
	}
	backups := w.after.Backups()
	for _, b := range backups {
		if a.inBackup[idOf(b)] == nil {
			a.inBackup[idOf(b)] = maps.Clone(owners)
		}
	}
	for _, b := range backups {
		for state, owner := range a.inBackup[idOf(b)] {
			owners[state] = "a backup's " + owner
		}
	}
	var lost []string
	for state, owner := range owners {
		if f := a.storage.files[state]; !f.whole() || f.deleted {
			lost = append(lost, fmt.Sprintf("%s needs fragment %d as of %d", owner, state.fragment, state.epoch))
		}
	}
	if a.owners = owners; len(lost) > 0 {
		a.failf(pinsHold, "%s, which is not there", slices.Min(lost))
	}
	if was, is := len(w.before.ConfirmedBackups()), len(w.after.ConfirmedBackups()); is < was || is > max(a.config.KeepBackups, 1) {
		a.failf(pinsHold, "the confirmed backups go from %d to %d", was, is)
	}
}

func (a *audit) deleted(by *process, state fragmentEpoch) {
	if owner, pinned := a.owners[state]; pinned {
		a.failf(pinsHold, "%s deletes fragment %d as of %d, which %s needs", by.name, state.fragment, state.epoch, owner)
	}
}

// checkRestored has a job that starts from a savepoint get just what is there, and reads on from there.
func (a *audit) checkRestored(w *write, is *catalog.Job) {
	a.committed[lastEpoch(is)], a.lastCommit[is.ID] = true, a.store.writes
	maps.DeleteFunc(a.splitLedger, func(key fragmentSplit, _ int) bool { return is.Fragment(key.fragment) != nil })
	for _, f := range is.Fragments {
		if state, has := stateOf(is, f); has && f.Source != nil {
			for split := range a.sources[f.Config].records {
				a.splitLedger[fragmentSplit{f.ID, split}] = a.storage.offset(protocol.Origin{Fragment: state.fragment, Epoch: state.epoch}, split)
			}
		}
	}
	// With another change to the job in the same write, it may no longer be as the savepoint is.
	asked := slices.DeleteFunc(slices.Clone(w.applied), func(r applied) bool { return !r.actsOn(is.ID) })
	if len(asked) != 1 {
		return
	}
	switch request := asked[0].request.(type) {
	case *metadv1.RollbackJobRequest:
		if saved := w.before.Savepoint(request.GetSavepoint()).Job(is.ID); len(saved.Fragments) != len(is.Fragments) || len(saved.Edges) != len(is.Edges) {
			a.failf(restoredExactly, "job %s is rolled back to another graph than the savepoint's", is.Name)
		} else {
			a.checkSameState(saved, is, true)
		}
	case *metadv1.CreateJobRequest:
		for s := range w.before.Savepoints() {
			for _, saved := range s.Jobs {
				if s.Name+"/"+saved.Name == request.GetFromSavepoint() {
					a.checkSameState(saved, is, false)
				}
			}
		}
	}
}

func (a *audit) checkSameState(saved, is *catalog.Job, sameOperators bool) {
	for _, f := range is.Fragments {
		var want fragmentEpoch
		was := saved.FragmentNamed(f.Name)
		if was != nil {
			want, _ = stateOf(saved, was)
		}
		if got, _ := stateOf(is, f); got != want || sameOperators && (was == nil || was.Operator != f.Operator) {
			a.failf(restoredExactly, "%s/%s starts from %v with operator %q, and the savepoint has %v", is.Name, f.Name, got, f.Operator, want)
		}
		sameSplit := func(a, b catalog.Split) bool { return a.ID == b.ID && a.Withdrawn == b.Withdrawn }
		if was != nil && was.Source != nil && (was.Source.Cursor != f.Source.Cursor || !slices.EqualFunc(was.Source.Splits, f.Source.Splits, sameSplit)) {
			a.failf(restoredExactly, "%s/%s has other splits than the savepoint", is.Name, f.Name)
		}
		if f.Origin.Fragment != 0 && f.Origin.Fragment != f.ID && sameOperators {
			a.note("fragment brought back", f.Name)
		}
	}
}

// checkRolledBack takes the place of the checks on a job that goes forward.
func (a *audit) checkRolledBack(w *write, was, is *catalog.Job) {
	a.checkRestored(w, is)
	if is.Committed < was.Committed {
		a.failf(freshEpochs, "job %s goes back from epoch %d to %d", is.Name, was.Committed, is.Committed)
	}
	for key := range a.sizes { // A rollback by force can hide a commit that is in the same write.
		if epoch := catalog.Epoch(key.epoch); key.job == protocol.JobID(is.ID) && was.Committed < epoch && epoch < is.Committed {
			a.committed[key] = true
		}
	}
	if was.State == catalog.Finished {
		a.note("finished job rolled back", is.Name)
	}
	warned := slices.ContainsFunc(w.applied, func(r applied) bool { return r.actsOn(is.ID) && len(r.outcome.GetWarnings()) > 0 })
	a.waived[lastEpoch(is)] = a.waived[lastEpoch(is)] || warned
	for _, f := range was.Fragments {
		gone := is.Fragment(f.ID) == nil
		if gone {
			a.unforgotten[f.ID] = true
		}
		if (gone || is.Committed != was.Committed) && a.fileOf(f, was.Committed).pending() && !warned && !a.waived[lastEpoch(was)] {
			a.failf(published, "%s/%s is rolled back with epoch %d unpublished, and no warning", was.Name, f.Name, was.Committed)
		}
	}
}

// needlessState names state that no owner needs and that is still kept, or returns "".
func (r rest) needlessState(c *catalog.Catalog) string {
	fragments, epochs := map[protocol.FragmentID]bool{}, map[protocol.Epoch]bool{}
	for state := range r.audit.owners {
		fragments[state.fragment], epochs[state.epoch] = true, true
	}
	// The oldest backup holds all that has come and gone since. None is given up until there are enough.
	backups := c.Backups()
	for _, b := range backups { // It may also stand for others that cannot be told from it.
		for _, state := range b.States {
			fragments[protocol.FragmentID(state.Fragment)], epochs[protocol.Epoch(state.Epoch)] = true, true
		}
	}
	tooFew := len(backups) > 0 && len(c.ConfirmedBackups()) < r.config.KeepBackups
	holdsGone := tooFew || len(backups) > 0 && backups[0].Revision < c.Header().Revision
	holds := func(j *catalog.Job, epoch catalog.Epoch) bool {
		return j != nil && slices.Contains(j.Keep, epoch) && (tooFew || len(backups) > 0 && epoch >= backups[0].Epochs[j.ID])
	}
	for _, id := range slices.Sorted(maps.Keys(r.audit.unforgotten)) {
		if !fragments[protocol.FragmentID(id)] && !holdsGone {
			return fmt.Sprintf("the state of fragment %d, which is gone, is not deleted", id)
		}
	}
	for _, p := range r.processes {
		for _, hosted := range p.runs {
			for _, epoch := range hosted.keep {
				if !epochs[epoch] && !holds(c.Job(hosted.job), catalog.Epoch(epoch)) {
					return fmt.Sprintf("%s keeps epoch %d of job %d, which nothing needs", p.name, epoch, hosted.job)
				}
			}
		}
	}
	return ""
}
