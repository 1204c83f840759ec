package store

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
)

func awaitDaemons(t *testing.T, s *Store, want ...Daemon) {
	t.Helper()
	eventually(t, "the daemons are listed", func() bool {
		got, err := s.Daemons(t.Context())
		return err == nil && slices.Equal(got, want)
	})
}

func TestOnlyAStoreWithNoDaemonCanBeSeized(t *testing.T) {
	c := startCluster(t, 1, 0)
	cfg := c.config()
	cfg.LeaseTTL = shortLease
	standby, command := openStore(t, cfg, testTiming), c.open()
	ctx, leave := context.WithCancel(t.Context())
	var attending sync.WaitGroup
	attending.Go(func() { standby.Attend(ctx, Daemon{"standby:1", 3}) })
	awaitDaemons(t, command, Daemon{"standby:1", 3})

	// It comes back after etcd has taken it for dead.
	listed, err := c.admin.Get(t.Context(), "/metad//"+daemonNames, clientv3.WithPrefix())
	require.NoError(t, err)
	_, err = c.admin.Revoke(t.Context(), clientv3.LeaseID(listed.Kvs[0].Lease))
	require.NoError(t, err)
	awaitDaemons(t, command, Daemon{"standby:1", 3})
	_, err = command.Seize(t.Context())
	require.ErrorIs(t, err, ErrInUse)
	require.ErrorContains(t, err, "standby:1")
	leave()
	attending.Wait()
	require.Empty(t, c.names())

	l := lead(t, c.open())
	_, err = command.Seize(t.Context())
	require.ErrorIs(t, err, ErrInUse)
	l.Resign()

	l, err = command.Seize(t.Context())
	require.NoError(t, err)
	require.NoError(t, l.Commit(t.Context(), put(record("a", "1"))))
	requireRecords(t, l, record("a", "1"))
}

func TestReadNeverGivesHalfAWrite(t *testing.T) {
	c, w := startCluster(t, 1, 0), &wire{}
	reader, records := c.open(), manyRecords(3, mib+1, 0)
	l := lead(t, c.open(w.options()...))
	requireRecords(t, l)
	w.set(killAfter(3)) // two batches are staged, and the third transaction commits them
	require.Error(t, l.Commit(t.Context(), put(records...)))
	_, err := reader.Read(t.Context())
	require.ErrorContains(t, err, "not wholly applied")

	c.expire(l)
	requireRecords(t, lead(t, c.open()), records...)
	got, err := reader.Read(t.Context())
	require.NoError(t, err)
	require.Len(t, got, len(records))
}
