package meta

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/scale/scaletest"
)

// largeStore is an embedded one with 500 suspended jobs of 4 fragments of 24 actors.
func largeStore(b *testing.B) Config {
	cluster := scaletest.New(b, "A", "B", "C")
	cluster.Set("A B C", scaletest.Weight(8))
	c := catalog.New()
	for i := range 500 {
		name := fmt.Sprint("job", i)
		cluster.Create(name, catalog.Adaptive, "a > b > c > d")
		j := cluster.Job(name).With()
		j.State, j.Committed = catalog.Suspended, 1
		c.PutJob(j)
	}
	require.Len(b, c.JobNamed("job0").Fragments[3].Layout.Actors(), 24)
	cfg := Config{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DataDir: b.TempDir()}
	require.NoError(b, offline(b.Context(), cfg, func(st *store.Store) error { return fill(b.Context(), st, c.Seal().Write().Puts) }))
	return cfg
}

// BenchmarkBackup/pause is the read for which commits wait.
func BenchmarkBackup(b *testing.B) {
	cfg, ctx := largeStore(b), b.Context()
	b.Run("pause", func(b *testing.B) {
		require.NoError(b, offline(ctx, cfg, func(st *store.Store) error {
			leadership, err := st.Seize(ctx)
			for err == nil && b.Loop() {
				_, err = leadership.Load(ctx)
			}
			return err
		}))
	})
	b.Run("whole", func(b *testing.B) {
		daemon, err := Start(ctx, cfg)
		require.NoError(b, err)
		defer func() { require.NoError(b, daemon.Close()) }()
		c, err := client.New([]string{daemon.Addr()})
		require.NoError(b, err)
		defer func() { require.NoError(b, c.Close()) }()
		path := filepath.Join(b.TempDir(), "backup")
		for b.Loop() {
			saved, err := Backup(ctx, c, path)
			require.NoError(b, err)
			b.ReportMetric(float64(saved.GetSizeBytes()), "file-bytes")
		}
	})
}
