package catalog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (c *cluster) save(name string, job JobID, epoch Epoch) {
	c.Checkpoint(job, epoch, noon)
	s, err := c.NewSavepoint(name, job, noon)
	require.NoError(c.t, err)
	c.PutSavepoint(s)
}

func TestASavepointKeepsItsJobAndItsStateAfterTheJobIsGone(t *testing.T) {
	c := newCluster(t)
	spec := sketch("job", "a")
	spec.Fragments[0].Source, spec.Fragments[0].Config = true, "secret"
	j := c.create(spec)
	c.setSplits("job/a", "x", "y")
	c.save("first", j.ID, 5)
	c.save("twin", j.ID, 5)
	c.save("second", j.ID, 7)
	c.DeleteSavepoint("twin")
	c.reload()
	require.Equal(t, []Epoch{5, 7}, c.Kept(c.Job(j.ID)))

	c.DeleteJob(j.ID)
	c.DeleteSavepoint("second")
	c.reload()
	saved := c.Savepoint("first").Job(j.ID).Fragments[0]
	require.Equal(t, "secret", saved.Config)
	require.Len(t, saved.Source.Splits, 2)
	require.Empty(t, c.Tombstones())
	c.DeleteSavepoint("first")
	require.Equal(t, []FragmentID{saved.ID}, c.Tombstones())
}

func TestAnOriginIsPinnedUntilItsJobCheckpoints(t *testing.T) {
	c := newCluster(t)
	old, clone := c.add("old", "a"), c.add("clone", "a")
	origin := Origin{Fragment: old.Fragments[0].ID, Epoch: 5}
	c.editFragment("clone/a", func(f *Fragment) { f.FirstEpoch, f.Origin = 9, origin })
	c.save("early", clone.ID, 9)
	c.DeleteSavepoint("early")
	c.reload()
	require.Equal(t, []Epoch{5}, c.Kept(old))

	c.save("early", clone.ID, 9) // The clone has saved nothing, so this pins the origin too.
	c.Checkpoint(clone.ID, 10, noon)
	require.Equal(t, []Epoch{5}, c.Kept(old))
	c.DeleteSavepoint("early")
	require.Empty(t, c.Kept(old))
}

func TestTheLastBackupsStayPinnedWithTheirSavepoints(t *testing.T) {
	c := newCluster(t)
	id := c.add("job", "a").ID
	backUp := func(epoch Epoch) *Backup {
		c.Checkpoint(id, epoch, noon)
		defer c.reload()
		return c.BeginBackup(noon)
	}
	confirm := func(b *Backup) error { return c.ConfirmBackup(b.Revision, b.Epochs, 3) }
	c.save("gone", id, 1)
	first := backUp(2)
	require.NoError(t, confirm(first))
	c.DeleteSavepoint("gone")
	require.NoError(t, confirm(backUp(3)))
	require.NoError(t, confirm(backUp(4)))
	require.NoError(t, confirm(first), "a repeat changes nothing")

	failed := backUp(10)
	for epoch := range Epoch(9) {
		backUp(11 + epoch)
	}
	require.Equal(t, []Epoch{1, 2, 3, 4, 13, 14, 15, 16, 17, 18, 19}, c.Kept(c.Job(id)))
	requireRefusal(t, confirm(failed), ErrForbidden, "is not being kept")

	for epoch := range Epoch(3) {
		require.NoError(t, confirm(backUp(20+epoch)))
	}
	require.Equal(t, []Epoch{20, 21, 22}, c.Kept(c.Job(id)))
	require.Len(t, c.Backups(), 3)
}

func TestSavepointsAreBounded(t *testing.T) {
	c := newCluster(t)
	small := c.add("small", "a").ID
	for i := range MaxJobSavepoints {
		c.save(fmt.Sprint("s", i), small, Epoch(i+1))
	}
	refusal := func(name string, job JobID) error {
		_, err := c.NewSavepoint(name, job, noon)
		return err
	}
	requireRefusal(t, refusal("more", small), ErrNoRoom, "job small has 100 savepoints")
	requireRefusal(t, refusal("s1", small), ErrExists, "already a savepoint s1")
	requireRefusal(t, refusal("a/b", small), ErrInvalid, "not a valid name")

	large := c.add("large", "a").ID
	c.editFragment("large/a", func(f *Fragment) { f.Config = strings.Repeat("x", MaxSavepointsSize/64) })
	for i := range 63 {
		c.save(fmt.Sprint("l", i), large, 1)
	}
	requireRefusal(t, refusal("more", large), ErrNoRoom, "over 256 MiB")
}
