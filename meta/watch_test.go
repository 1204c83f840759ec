package meta

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/admission"
	"github.com/metad/metad/meta/internal/auth"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/metrics"
	"github.com/metad/metad/meta/internal/monitor"
	"github.com/metad/metad/meta/internal/server"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

const watchWindow = 64 << 10

// What is kept for a watcher is either a past layout, which then outlives a garbage collection, or an
// update, which it gets when it reads at last. Neither may grow with the changes that it has missed.
func TestAWatcherThatNeverReadsHoldsNoBacklog(t *testing.T) {
	term, client := serveSuspendedJob(t)
	watch, err := client.WatchMapping(t.Context(), &metadv1.WatchMappingRequest{Fragment: "j/f"})
	require.NoError(t, err)
	update, err := watch.Recv()
	require.NoError(t, err)

	var layouts []weak.Pointer[workerslot.Layout]
	var revision uint64
	for i := range 40 {
		answer := term.Submit(t.Context(), "", &metadv1.ScaleJobRequest{Job: "j", Parallelism: fmt.Sprint(1 + i%2*3000)})
		require.NoError(t, answer.Err)
		revision = answer.Outcome.GetRevision()
		layouts = append(layouts, weak.Make(term.View().Catalog.JobNamed("j").Fragments[0].Layout))
	}

	runtime.GC()
	kept := 0
	for _, layout := range layouts {
		if layout.Value() != nil {
			kept++
		}
	}
	require.LessOrEqual(t, kept, 4, "the latest, the two of the watcher's view, and the one that it was last told of")

	backlog, largest := 0, 0
	for update.GetRevision() < revision {
		update, err = watch.Recv()
		require.NoError(t, err)
		backlog, largest = backlog+proto.Size(update), max(largest, proto.Size(update))
	}
	// gRPC queues a window's worth on each side, and may overshoot by an update. Then come the
	// update that was stuck, and the one that catches up.
	bound := 2*watchWindow + 3*largest
	require.LessOrEqual(t, backlog, bound)
	require.Greater(t, len(layouts)/2*largest, 2*bound, "the changes are too small to show a backlog")
}

// serveSuspendedJob starts a leader that never cuts a watcher off. Its job j can change without a worker's help.
func serveSuspendedJob(t *testing.T) (*driver.Term, metadv1.ScaleServiceClient) {
	cluster := scaletest.New(t)
	cluster.Set("w", func(w *catalog.Worker) { w.Nonce = 1 })
	spec := scaletest.Spec("j", 1, "f")
	spec.VNodes = 4096
	cluster.Apply(scale.Create(cluster.Cluster, spec))
	job := cluster.Job("j").With()
	job.State, job.Committed = catalog.Suspended, 1
	c, header := catalog.New(), cluster.Catalog.Header()
	header.Reserved = cluster.Next
	c.SetHeader(header)
	c.PutWorker(cluster.Catalog.WorkerNamed("w"))
	c.PutJob(job)

	cfg, err := Config{DataDir: t.TempDir(), WorkerTimeout: time.Hour}.complete()
	require.NoError(t, err)
	st, err := openStore(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, st.Close()) })
	require.NoError(t, fill(t.Context(), st, c.Seal().Write().Puts))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	seat := driver.NewSeat(st, cfg.driver(listener.Addr().String(), metrics.NewMeter()))
	inBackground(t, func(ctx context.Context) { _ = seat.Run(ctx) })

	loads := monitor.New(time.Hour, func() *catalog.Catalog { return latestCatalog(seat) })
	rpc := server.New(seat, server.Config{SendTimeout: time.Hour, Access: auth.NewChecker(nil, cfg.Logger), Gate: admission.NewGate(), Monitor: loads, Logger: cfg.Logger})
	go func() { _ = rpc.Serve(listener) }()
	t.Cleanup(rpc.Stop)
	conn, err := grpc.NewClient(seat.Address(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(watchWindow))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	term := awaitTerm(t, seat)

	// The leader would wait for the worker's review of each change, until it knows that the worker gives none.
	stream, err := metadv1.NewWorkerServiceClient(conn).Attach(t.Context())
	require.NoError(t, err)
	require.NoError(t, stream.Send(&metadv1.AttachRequest{Kind: &metadv1.AttachRequest_Hello{Hello: &metadv1.Hello{ProtocolVersion: 1, Name: "w", Parallelism: 2, ProcessNonce: 1}}}))
	welcome, err := stream.Recv()
	require.NoError(t, err)
	require.NotNil(t, welcome.GetWelcome())
	return term, metadv1.NewScaleServiceClient(conn)
}
