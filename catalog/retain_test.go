package catalog

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// backUp pins the catalog, and returns what confirms that backup.
func (c *cluster) backUp() (confirm func() error) {
	c.Pin()
	revision, epochs := c.Header().Revision, map[JobID]Epoch{}
	for j := range c.Jobs() {
		epochs[j.ID] = j.Committed
	}
	return func() error { return c.Unpin(revision, epochs) }
}

// reload goes on with what a new leader would find.
func (c *cluster) reload() {
	c.commit()
	loaded, err := LoadRecords(c.records())
	require.NoError(c.t, err)
	c.Catalog = loaded
}

func TestOnlyAConfirmedBackupUnpinsTheOneBefore(t *testing.T) {
	c := newCluster(t)
	id := c.add("job", "a").ID
	var confirms []func() error
	for epoch := range Epoch(12) {
		c.Checkpoint(id, epoch+1, noon)
		c.Pin()
		confirms = append(confirms, c.backUp())
		c.reload()
	}
	require.Equal(t, []Epoch{1, 6, 7, 8, 9, 10, 11, 12}, c.Job(id).Keep)

	requireRefusal(t, confirms[2](), ErrForbidden, "job job as of epoch 3 is not being kept")
	require.False(t, c.Dirty())
	require.NoError(t, confirms[10]())
	require.Equal(t, []Epoch{11, 12}, c.Job(id).Keep, "a backup that began later may yet succeed")
	require.NoError(t, confirms[11]())
	require.Equal(t, []Epoch{12}, c.Job(id).Keep)
}

func TestAChangePlannedBeforeABackupKeepsItsPin(t *testing.T) {
	c := newCluster(t)
	id := c.add("job", "a").ID
	c.Checkpoint(id, 5, noon)
	planned := c.Job(id).With()
	c.Pin()
	c.Revise(planned)
	require.Equal(t, []Epoch{5}, c.Job(id).Keep)
}

func TestStateOutlivesItsFragmentUntilALaterBackup(t *testing.T) {
	c := newCluster(t)
	c.Checkpoint(c.add("dropped", "a").ID, 5, noon)
	c.Checkpoint(c.add("updated", "b, c").ID, 5, noon)
	require.NoError(t, c.backUp()())

	c.DeleteJob(c.add("newer", "d").ID)
	c.DeleteJob(c.JobNamed("dropped").ID)
	confirmSecond := c.backUp()
	c.update(sketch("updated", "b"))
	c.reload()
	require.Equal(t, []FragmentID{4}, c.Tombstones(), "no backup has it")

	require.NoError(t, confirmSecond())
	c.reload()
	require.Equal(t, []FragmentID{1, 4}, c.Tombstones(), "the second backup has fragment 3")
	require.NoError(t, c.backUp()())
	require.Equal(t, []FragmentID{1, 3, 4}, c.Tombstones())
}

func TestDiffUndoesApply(t *testing.T) {
	before := []Record{{"a", []byte("1")}, {"b", []byte("2")}, {"c", nil}}
	w := Write{Puts: []Record{{"b", []byte("3")}, {"d", nil}}, Deletes: []string{"c"}}
	after := w.Apply(before)
	require.Equal(t, []Record{{"a", []byte("1")}, {"b", []byte("3")}, {"d", nil}}, after)
	require.Equal(t, w, Diff(before, after))
}
