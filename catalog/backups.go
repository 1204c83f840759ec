package catalog

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// MaxKeptBackups is the most confirmed backups whose state can be kept.
const MaxKeptBackups = 100

// A Backup is the record of a backup whose state engines keep. It is immutable.
type Backup struct {
	// Sequence orders the backups that the catalog has.
	Sequence uint64
	Time     time.Time
	Revision Revision
	// Epochs has each job's committed epoch, which is in that job's Keep too.
	Epochs map[JobID]Epoch
	// States are the others that it needs: those of its savepoints, and its jobs' origins.
	States []Origin
	// Confirmed says that its file is safely stored, and Restored that this cluster was made from that file.
	Confirmed, Restored bool
}

// Backups returns those whose state is kept, oldest first.
func (c *Catalog) Backups() []*Backup { return c.backups.Values() }

// ConfirmedBackups returns those of them that were confirmed.
func (c *Catalog) ConfirmedBackups() []*Backup {
	return slices.DeleteFunc(c.Backups(), func(b *Backup) bool { return !b.Confirmed })
}

// BeginBackup pins all the state that a backup of the catalog as it is now needs, and returns its
// record. Of the backups that were never confirmed, only the latest few stay pinned.
func (c *Catalog) BeginBackup(now time.Time) *Backup {
	last, _, _ := c.backups.Max()
	b := &Backup{Sequence: last + 1, Time: now, Revision: c.header.Revision, Epochs: map[JobID]Epoch{}}
	for j := range c.Jobs() {
		b.Epochs[j.ID], b.States = j.Committed, append(b.States, j.Origins()...)
	}
	for s := range c.Savepoints() {
		b.States = append(b.States, s.states()...)
	}
	b.States = distinct(b.States)
	c.putBackup(b)
	if pending := slices.DeleteFunc(c.Backups(), func(b *Backup) bool { return b.Confirmed }); len(pending) >= MaxPins {
		c.deleteBackup(pending[0])
	}
	c.Pin()
	return b
}

func distinct(states []Origin) []Origin {
	slices.SortFunc(states, func(a, b Origin) int {
		return cmp.Or(cmp.Compare(a.Fragment, b.Fragment), cmp.Compare(a.Epoch, b.Epoch))
	})
	return slices.Compact(states)
}

// ConfirmBackup records that the backup with this revision and these epochs is safely stored. Once
// there are keep confirmed backups, it gives up the state that only older ones need. If the backup's
// state is not pinned, it refuses and changes nothing.
func (c *Catalog) ConfirmBackup(revision Revision, epochs map[JobID]Epoch, keep int) error {
	same := slices.DeleteFunc(c.Backups(), func(b *Backup) bool { return b.Revision != revision || !maps.Equal(b.Epochs, epochs) })
	if len(same) == 0 {
		return Refuse(ErrForbidden, "a later backup has taken its place: use that one, or take another",
			"the state of the backup at revision %d is not being kept", revision)
	}
	if pending := slices.DeleteFunc(same, func(b *Backup) bool { return b.Confirmed }); len(pending) > 0 {
		c.confirm(pending, false)
	}
	confirmed := c.ConfirmedBackups()
	if len(confirmed) < keep {
		return nil
	}
	oldest := confirmed[len(confirmed)-keep]
	for _, b := range c.Backups() {
		if b.Sequence < oldest.Sequence {
			c.deleteBackup(b)
		}
	}
	c.unpin(oldest.Revision, oldest.Epochs)
	return nil
}

// NoteRestore records that the catalog comes from a backup taken at that time, and keeps the state of
// that backup like that of a confirmed one.
func (c *Catalog) NoteRestore(taken time.Time) {
	// A file has its own record as the last, unless an earlier release wrote it.
	if _, own, found := c.backups.Max(); found && !own.Confirmed {
		c.deleteBackup(own)
	}
	c.confirm([]*Backup{c.BeginBackup(taken)}, true)
}

// confirm makes one confirmed record of some that are not. Backups of a cluster at rest cannot be told
// apart by their epochs, so the record keeps the state that any of them needs.
func (c *Catalog) confirm(pending []*Backup, restored bool) {
	merged := *pending[len(pending)-1]
	merged.States, merged.Confirmed, merged.Restored = nil, true, restored
	for _, b := range pending {
		merged.States = append(merged.States, b.States...)
		c.deleteBackup(b)
	}
	merged.States = distinct(merged.States)
	c.putBackup(&merged)
}

func (c *Catalog) putBackup(b *Backup) {
	c.backups.Set(b.Sequence, b)
	c.touched.backups.add(b.Sequence)
	c.pins.add(b.States)
}

func (c *Catalog) deleteBackup(b *Backup) {
	c.backups.Delete(b.Sequence)
	c.touched.backups.add(b.Sequence)
	c.pins.remove(b.States)
}
