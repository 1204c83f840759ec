// Package retain decides which saved state engines must keep, and which they must delete.
//
// An engine keeps a job's committed epoch and deletes older ones, except those that are pinned: a
// backup pins the epochs that it names. A fragment that is gone leaves a tombstone, until some
// worker has deleted its state.
package retain

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// Pins pins epochs for backups, and sees that workers know of them in time.
type Pins struct {
	journal        *journal.Journal
	jobs           map[catalog.JobID]*announcement
	snapshotWanted bool
}

// An announcement is a job's pinned epochs, and the workers that know them.
type announcement struct {
	epochs []catalog.Epoch
	// told has the stream on which each worker was told. What was sent on an earlier one may be lost.
	told map[workerslot.WorkerID]wire.SessionID
}

// NewPins returns Pins that have told no worker anything yet.
func NewPins(j *journal.Journal) *Pins {
	return &Pins{journal: j, jobs: map[catalog.JobID]*announcement{}}
}

// WantSnapshot asks for a moment at which the store can be copied.
func (p *Pins) WantSnapshot() { p.snapshotWanted = true }

// PinForSnapshot reports whether the store is to be copied after the next batch. It must make the
// last edit of that batch, so that it pins just the epochs that the copy will name as committed.
// Any later epoch is then stored after the pin, and Announce tells the workers before they hear of it.
func (p *Pins) PinForSnapshot() bool {
	if !p.snapshotWanted || p.journal.Writing() {
		return false
	}
	p.snapshotWanted = false
	p.journal.Head().Pin()
	p.journal.Logf("backup_begun", "", "at revision %d", p.journal.Head().Header().Revision)
	return true
}

// ConfirmBackup gives up the state that only older backups need.
func (p *Pins) ConfirmBackup(b *metadv1.Backup) error {
	head := p.journal.Head()
	if cluster := head.Header().ClusterID; b.GetClusterId() != cluster {
		return catalog.Refuse(catalog.ErrInvalid, "confirm a backup as CreateBackup gave it",
			"the backup is of cluster %.80q, and this is cluster %q", b.GetClusterId(), cluster)
	}
	epochs := make(map[catalog.JobID]catalog.Epoch, len(b.GetEpochs()))
	for id, epoch := range b.GetEpochs() {
		epochs[catalog.JobID(id)] = catalog.Epoch(epoch)
	}
	if err := head.Unpin(catalog.Revision(b.GetRevision()), epochs); err != nil {
		return err
	}
	p.journal.Logf("backup_confirmed", "", "engines keep the state of the backup of %s, and of none before it", b.GetTime().AsTime().Format(time.RFC3339))
	return nil
}

// Announce sends a worker a stored job's pins, unless it has them. It must come before each order
// that lets the worker delete state.
func (p *Pins) Announce(s *wire.Session, stored *catalog.Job) {
	if len(stored.Keep) == 0 {
		return // a job that has had a pin always has one, so there is no earlier list to take back
	}
	a := p.jobs[stored.ID]
	if a == nil || !slices.Equal(a.epochs, stored.Keep) {
		a = &announcement{epochs: stored.Keep, told: map[workerslot.WorkerID]wire.SessionID{}}
		p.jobs[stored.ID] = a
	}
	if on, told := a.told[s.Worker]; !told || on != s.ID {
		a.told[s.Worker] = s.ID
		s.Keep(stored.ID, stored.Keep)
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
