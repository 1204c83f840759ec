package coordinator

import (
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// SnapshotWanted asks for a moment at which to copy the store. Effects.Snapshot gives it.
type SnapshotWanted struct{}

func (SnapshotWanted) happen(c *Coordinator) { c.journal.snapshotWanted = true }

// pinForSnapshot makes the last edit of a batch, so the pinned epochs are those that it leaves
// committed. Any later epoch is stored after its job's pin, and sendKeep does the rest.
func (c *Coordinator) pinForSnapshot() {
	if j := &c.journal; j.snapshotWanted && j.writing == nil {
		j.snapshotWanted, c.effects.Snapshot = false, true
		c.head.Pin()
		c.logf("backup_begun", "", "at revision %d", c.head.Header().Revision)
	}
}

func (c *Coordinator) confirmBackup(t *task, b *metadv1.Backup) error {
	if cluster := c.head.Header().ClusterID; b.GetClusterId() != cluster {
		return catalog.Refuse(catalog.ErrInvalid, "confirm a backup as CreateBackup gave it",
			"the backup is of cluster %.80q, and this is cluster %q", b.GetClusterId(), cluster)
	}
	epochs := make(map[catalog.JobID]catalog.Epoch, len(b.GetEpochs()))
	for id, epoch := range b.GetEpochs() {
		epochs[catalog.JobID(id)] = catalog.Epoch(epoch)
	}
	if err := c.head.Unpin(catalog.Revision(b.GetRevision()), epochs); err != nil {
		return err
	}
	c.logf("backup_confirmed", "", "engines keep the state of the backup of %s, and of none before it", b.GetTime().AsTime().Format(time.RFC3339))
	c.record(t)
	c.answer(t, nil)
	return nil
}

// pins is which of a job's workers know the epochs to keep.
type pins struct {
	epochs []catalog.Epoch
	// told has the stream on which each was told. What was sent on an earlier one may be lost.
	told map[workerslot.WorkerID]SessionID
}

// sendKeep comes before each order that lets a worker delete a job's state.
func (c *Coordinator) sendKeep(s *session, stored *catalog.Job) {
	if len(stored.Keep) == 0 {
		return // a job that has had a pin always has one
	}
	p := &c.job(stored.ID).pins
	if !slices.Equal(p.epochs, stored.Keep) {
		*p = pins{epochs: stored.Keep, told: map[workerslot.WorkerID]SessionID{}}
	}
	if on, told := p.told[s.worker]; !told || on != s.id {
		p.told[s.worker] = s.id
		c.send(s, &metadv1.Item{Kind: &metadv1.Item_Keep{Keep: &metadv1.Keep{JobId: uint32(stored.ID), Epochs: convert[uint64](stored.Keep)}}})
	}
}
