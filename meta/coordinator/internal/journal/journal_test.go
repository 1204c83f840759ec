package journal

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/workerslot"
)

type named string

func (named) AwaitsWrite() {}

// begin returns the journal of the term after the catalog's, with that term stored.
func begin(t *testing.T, stored *catalog.Catalog) *Journal {
	j := New(stored, "cluster", clock.New(time.Unix(1e9, 0)))
	require.False(t, j.TermStored())
	require.NotNil(t, j.Flush())
	require.Empty(t, slices.Collect(j.Stored()))
	require.True(t, j.TermStored())
	return j
}

func TestAWaiterComesBackOnlyWhenAllEditsBeforeItAreDurable(t *testing.T) {
	j := begin(t, catalog.New())
	require.False(t, j.Defer(named("nothing to wait for")))

	j.Head().PutWorker(&catalog.Worker{ID: 1, Name: "A", Parallelism: 1})
	require.True(t, j.Defer(named("first")))
	require.NotNil(t, j.Flush())
	require.True(t, j.Defer(named("shares the first write")))
	j.Head().PutWorker(&catalog.Worker{ID: 2, Name: "B", Parallelism: 1})
	require.True(t, j.Defer(named("second")))
	require.Nil(t, j.Flush(), "one batch is written at a time")
	require.Nil(t, j.Durable().Worker(1))

	require.Equal(t, []Waiter{named("first"), named("shares the first write")}, slices.Collect(j.Stored()))
	require.NotNil(t, j.Durable().Worker(1))
	require.Nil(t, j.Durable().Worker(2))

	require.NotNil(t, j.Flush())
	require.Equal(t, []Waiter{named("second")}, slices.Collect(j.Stored()))
	require.Nil(t, j.Flush())
}

func TestTheNextTermReusesNoStampOrID(t *testing.T) {
	first := New(catalog.New(), "cluster", clock.New(time.Unix(1e9, 0)))
	stamp, used := first.Stamp(), catalog.IDs{Job: 40, Fragment: 500, Actor: 9000}
	first.TakeIDs(used)
	records := first.Flush().Write().Puts

	loaded, err := catalog.LoadRecords(records)
	require.NoError(t, err)
	second := begin(t, loaded)
	require.Greater(t, second.Stamp(), stamp)
	next := second.Cluster().Next
	require.True(t, next.Job >= used.Job && next.Fragment >= used.Fragment && next.Actor >= used.Actor, "%+v", next)
}

func TestAWorkerThatLosesActorsGetsNoRoomBackEarly(t *testing.T) {
	j, gains := begin(t, catalog.New()), workerslot.Counts{1: 3, 2: -3}
	j.HoldRoom(gains)
	require.Equal(t, workerslot.Counts{1: 3}, j.HeldRoom())
	j.ReleaseRoom(gains)
	require.Empty(t, j.HeldRoom())
}
