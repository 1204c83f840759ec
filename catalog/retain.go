package catalog

import "slices"

// MaxPins is how many epochs of one job are kept for backups, beside those of later confirmed ones.
const MaxPins = 8

// A tombstone is a fragment that is gone, and whose state is not.
type tombstone struct {
	// heldSince is the revision at which it went, for as long as a backup from before then counts.
	heldSince Revision
}

// bury leaves the tombstone of a fragment that a job had.
func (c *Catalog) bury(id FragmentID, from *Job) {
	var t tombstone
	if len(from.Keep) > 0 {
		t.heldSince = c.header.Revision
	}
	c.tombstones.Set(id, t)
	c.touched.tombstones.add(id)
}

// Tombstones returns the fragments that are gone, and whose state is now to be deleted. It leaves
// out those that are pinned.
func (c *Catalog) Tombstones() (ids []FragmentID) {
	c.tombstones.Scan(func(id FragmentID, t tombstone) bool {
		if t.heldSince == 0 && len(c.pins.of(id)) == 0 {
			ids = append(ids, id)
		}
		return true
	})
	return ids
}

// DeleteTombstone records that a gone fragment's state has been deleted.
func (c *Catalog) DeleteTombstone(id FragmentID) {
	if _, ok := c.tombstones.Delete(id); ok {
		c.touched.tombstones.add(id)
	}
}

// Pin adds each job's committed epoch to those that it keeps, for a backup of the catalog as it is
// now. Past MaxPins, the oldest of the backups that were never confirmed gives way.
func (c *Catalog) Pin() {
	confirmed := c.ConfirmedBackups()
	for _, j := range c.jobs.Values() {
		if slices.Contains(j.Keep, j.Committed) {
			continue
		}
		keep := slices.Concat(j.Keep, []Epoch{j.Committed})
		// The first is a good backup's too, though it may be older than any record.
		unconfirmed := slices.DeleteFunc(slices.Clone(keep[1:]), func(e Epoch) bool {
			return slices.ContainsFunc(confirmed, func(b *Backup) bool { return b.Epochs[j.ID] == e })
		})
		if len(unconfirmed) >= MaxPins {
			keep = slices.DeleteFunc(keep, func(e Epoch) bool { return e == unconfirmed[0] })
		}
		c.setKeep(j, keep)
	}
}

// Unpin gives up the state that only backups older than one need. It takes that backup's revision
// and epochs. If they are no longer pinned, it refuses and changes nothing.
func (c *Catalog) Unpin(revision Revision, epochs map[JobID]Epoch) error {
	for j := range c.Jobs() {
		if epochs[j.ID] != 0 && !slices.Contains(j.Keep, epochs[j.ID]) {
			return Refuse(ErrForbidden, "a later backup has taken its place: use that one, or take another",
				"the state of job %s as of epoch %d is not being kept", j.Name, epochs[j.ID])
		}
	}
	c.unpin(revision, epochs)
	return nil
}

func (c *Catalog) unpin(revision Revision, epochs map[JobID]Epoch) {
	for _, j := range c.jobs.Values() {
		if i := slices.Index(j.Keep, epochs[j.ID]); i > 0 {
			c.setKeep(j, j.Keep[i:])
		}
	}
	for _, id := range c.tombstones.Keys() {
		if t, _ := c.tombstones.Get(id); t.heldSince != 0 && t.heldSince <= revision {
			c.tombstones.Set(id, tombstone{})
			c.touched.tombstones.add(id)
		}
	}
}

func (c *Catalog) setKeep(j *Job, keep []Epoch) {
	next := *j
	next.Keep = keep
	c.PutJob(&next)
}
