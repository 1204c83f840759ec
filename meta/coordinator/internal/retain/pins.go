// Package retain decides which saved state engines must keep, and which they must delete.
//
// An engine keeps a job's committed epoch and deletes older ones, except those that are pinned. Each pin
// has an owner, and lasts as long: a backup, a savepoint, or a job that has started from a savepoint and has
// yet to checkpoint. The catalog stores the owners, and derives the pins. A fragment that is gone leaves
// a tombstone, until it has no pin and some worker has deleted its state.
package retain

import (
	"maps"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// Pins pins epochs for backups, and sees that workers know of all pins in time.
type Pins struct {
	journal *journal.Journal
	jobs    map[catalog.JobID]*announcement
	// wantedBy has the callers that wait for a snapshot.
	wantedBy []string
	// keepBackups is how many confirmed backups stay pinned.
	keepBackups int
}

// An announcement is a job's pinned epochs, and the workers that know them.
type announcement struct {
	epochs []catalog.Epoch
	// told has the stream on which each worker was told. What was sent on an earlier one may be lost.
	told map[workerslot.WorkerID]wire.SessionID
}

// NewPins returns Pins that have told no worker anything yet.
func NewPins(j *journal.Journal, keepBackups int) *Pins {
	return &Pins{journal: j, keepBackups: max(keepBackups, 1), jobs: map[catalog.JobID]*announcement{}}
}

// WantSnapshot asks for a moment at which the store can be copied.
func (p *Pins) WantSnapshot(by string) { p.wantedBy = append(p.wantedBy, by) }

// PinForSnapshot reports whether the store is to be copied after the next batch. It must make the
// last edit of that batch, so that it pins just the epochs that the copy will name as committed.
// Any later epoch is then stored after the pin, and Announce tells the workers before they hear of it.
func (p *Pins) PinForSnapshot(now time.Time) bool {
	if len(p.wantedBy) == 0 || p.journal.Writing() {
		return false
	}
	p.journal.Head().BeginBackup(now)
	for _, by := range slices.Compact(p.wantedBy) {
		p.journal.LogByf(by, "backup_begun", "", "at revision %d", p.journal.Head().Header().Revision)
	}
	p.wantedBy = nil
	return true
}

// ConfirmBackup makes a backup one of those to keep, and gives up the state that only older ones need.
func (p *Pins) ConfirmBackup(b *metadv1.Backup, by string) error {
	head := p.journal.Head()
	if cluster := head.Header().ClusterID; b.GetClusterId() != cluster {
		return catalog.Refuse(catalog.ErrInvalid, "confirm a backup as CreateBackup gave it",
			"the backup is of cluster %.80q, and this is cluster %q", b.GetClusterId(), cluster)
	}
	epochs := make(map[catalog.JobID]catalog.Epoch, len(b.GetEpochs()))
	for id, epoch := range b.GetEpochs() {
		epochs[catalog.JobID(id)] = catalog.Epoch(epoch)
	}
	revision := catalog.Revision(b.GetRevision())
	for _, begun := range head.Backups() {
		if revision == 0 && maps.Equal(begun.Epochs, epochs) { // the caller has given only the epochs
			revision = begun.Revision
		}
	}
	if err := head.ConfirmBackup(revision, epochs, p.keepBackups); err != nil {
		return err
	}
	p.journal.LogByf(by, "backup_confirmed", "", "engines keep the state of the backup of %s; the oldest that they keep is of %s",
		b.GetTime().AsTime().Format(time.RFC3339), head.ConfirmedBackups()[0].Time.UTC().Format(time.RFC3339))
	return nil
}

// Announce sends a worker a stored job's pins, unless it has them. It must come before each order
// that lets the worker delete state.
func (p *Pins) Announce(s *wire.Session, stored *catalog.Job) {
	durable := p.journal.Durable()
	kept := durable.Kept(stored)
	if len(kept) == 0 && !durable.Header().HadSavepoints {
		return // a job that has had a backup's pin always has one, so there is no earlier list to take back
	}
	a := p.jobs[stored.ID]
	if a == nil || !slices.Equal(a.epochs, kept) {
		a = &announcement{epochs: kept, told: map[workerslot.WorkerID]wire.SessionID{}}
		p.jobs[stored.ID] = a
	}
	if on, told := a.told[s.Worker]; !told || on != s.ID {
		a.told[s.Worker] = s.ID
		s.Keep(stored.ID, kept)
	}
}

// Invalidate has a worker told a job's pins again. A Prepare calls for that: it replaces the
// worker's list with the one from when the change was planned.
func (p *Pins) Invalidate(job catalog.JobID, w workerslot.WorkerID) {
	if a := p.jobs[job]; a != nil {
		delete(a.told, w)
	}
}

// Drop forgets a job that is gone.
func (p *Pins) Drop(job catalog.JobID) { delete(p.jobs, job) }
