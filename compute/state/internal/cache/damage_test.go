package cache

import (
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/vnode"
)

func TestOneBadBlockPutsEveryCopyInDoubt(t *testing.T) {
	c, err := Open(t.TempDir(), 1<<20, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer func() { require.NoError(t, c.Close()) }()
	take := func(v vnode.ID) (*Lease, Version) {
		lease, version, err := c.Take(t.Context(), Holder{Cluster: "c", Fragment: 1}, v)
		require.NoError(t, err)
		return lease, version
	}
	key, value := []byte("key"), make([]byte, 64<<10)
	for v := range vnode.ID(3) {
		lease, _ := take(v)
		_, _ = rand.Read(value) // so that each takes a third of the file
		require.NoError(t, lease.Apply(checkpoint.Records(nil).Append(checkpoint.Record{Key: key, Value: value}), 7))
	}
	require.NoError(t, c.db.Flush())
	tables, err := filepath.Glob(filepath.Join(c.dir.database(), "*.sst"))
	require.NoError(t, err)
	file, err := os.OpenFile(tables[0], os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt(make([]byte, 1000), 30<<10)
	require.NoError(t, err)
	require.NoError(t, file.Close())

	_, version := take(2)
	require.EqualValues(t, 7, version)
	first, _ := take(0)
	_, _, err = first.Get(key)
	require.Error(t, err)
	last, version := take(2)
	require.Equal(t, Unknown, version, "one restart must fetch all, or each would meet the next bad block")

	require.NoError(t, last.Apply(nil, 8))
	_, version = take(2)
	require.EqualValues(t, 8, version)
}
