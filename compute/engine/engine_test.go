package engine

import (
	"context"
	"net"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc/credentials/insecure"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/exchange"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// stuck is a source whose reads hang until it is closed.
type stuck chan struct{}

func (s stuck) configure([]byte) (Source, error) { return s, nil }

func (stuck) List(context.Context, []byte, int) (compute.Listing, error) {
	return compute.Listing{}, nil
}
func (s stuck) Open(string, []byte, int64) (Reader, error) { return s, nil }
func (stuck) Endless() bool                                { return true }
func (stuck) Close()                                       {}
func (s stuck) Read(int, func([]byte)) (int64, error) {
	<-s
	return 0, nil
}

func TestOnlyTheHungActorIsBusy(t *testing.T) {
	source, ctx := make(stuck), t.Context()
	store, err := openStore(ctx, Config{StateDir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	e := &engine{store: store, node: exchange.NewNode(insecure.NewCredentials())}
	e.config.Sources = map[string]NewSource{"stuck": source.configure}
	t.Cleanup(e.close)
	opened, err := e.Open(ctx, &compute.Host{Run: &protocol.Run{Cluster: "c", Worker: 1}})
	require.NoError(t, err)
	j := opened.(*job)

	up, err := workerslot.Spread(4, workerslot.Counts{1: 2}, 1)
	require.NoError(t, err)
	down, err := workerslot.Spread(4, workerslot.Counts{1: 2}, 3)
	require.NoError(t, err)
	change := &compute.Change{After: &compute.Plan{
		Fragments: []compute.Fragment{
			{ID: 1, Operator: "stuck", Source: true, FirstEpoch: 1, Layout: up, Actors: up.Actors()},
			{ID: 2, FirstEpoch: 1, Layout: down, Actors: down.Actors()},
		},
		Edges: []compute.Edge{{From: 1, To: 2, FromLayout: up, ToLayout: down, Type: metadv1.EdgeType_EDGE_TYPE_HASH}},
	}}
	require.NoError(t, j.Prepare(ctx, change))
	require.NoError(t, j.Commit(ctx, compute.Commit{Epoch: 1, Change: change, Start: true}))
	require.NoError(t, j.Assign(ctx, compute.Assign{Fragment: 1, Splits: []compute.AssignedSplit{{Actor: 2, ID: "a"}}}))

	passed := make(chan error, 1)
	go func() { passed <- j.Barrier(ctx, compute.Barrier{Epoch: 2, Previous: 1}) }()
	require.Eventually(t, func() bool { return slices.Equal(j.Busy(), []workerslot.ActorID{2}) }, 20*time.Second, time.Millisecond)
	require.Empty(t, passed)
	close(source)
	require.NoError(t, <-passed)
	require.Empty(t, j.Busy())

	saved, err := filepath.Glob(store.Path("c/*/2-*"))
	require.NoError(t, err)
	require.Equal(t, []string{store.Path("c/1/2-1-2")}, saved, "only the source has state")
}

func TestRunNamesWhatItCannotOpen(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = taken.Close() }()
	config := Config{Addrs: []string{taken.Addr().String()}, Name: "w1", StateDir: t.TempDir(), FilesRoot: filepath.Join(t.TempDir(), "none")}
	require.ErrorContains(t, Run(t.Context(), config), "the files root")

	config.FilesRoot, config.Listen = t.TempDir(), taken.Addr().String()
	require.ErrorContains(t, Run(t.Context(), config), "listen for other workers")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	config.Listen = ""
	require.NoError(t, Run(ended, config))
}
