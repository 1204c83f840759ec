package api

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

const kib, mib = 1 << 10, 1 << 20

func readAll[Page any](t *testing.T, stream grpc.ServerStreamingClient[Page], between func()) (pages []*Page) {
	for {
		page, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return pages
		}
		require.NoError(t, err)
		if pages = append(pages, page); len(pages) == 1 {
			between()
		}
	}
}

func TestTwentyMiBOfWorkersPassDefaultLimits(t *testing.T) {
	c := start(t, meta.Config{})
	labels, conn := map[string]string{}, c.dial()
	for i := range 64 {
		labels[fmt.Sprintf("%0512d", i)] = strings.Repeat("v", 512)
	}
	const workers = 20 * mib / (64 * kib)
	for i := range workers {
		hello := validHello(fmt.Sprint("w", i))
		hello.Labels = labels
		attach(t, conn, hello)
	}
	await.That(t, "all have registered", func() bool { return c.Status().GetWorkers() == workers })

	stream, err := metadv1.NewClusterServiceClient(conn).ListWorkers(c.Ctx(), &metadv1.ListWorkersRequest{})
	require.NoError(t, err)
	whole := &metadv1.ListWorkersResponse{}
	for _, page := range readAll(t, stream, func() { c.Must(c.removing(fmt.Sprint(workers))()) }) {
		whole.Workers = append(whole.Workers, page.GetWorkers()...)
	}
	require.Len(t, whole.GetWorkers(), workers, "the listing is from before the last worker was removed")
	require.Greater(t, proto.Size(whole), 20*mib)
}

// A lister is an idle engine whose sources have the given endless splits.
type lister struct {
	idle
	ids []string
}

func (l lister) Open(context.Context, *compute.Host) (compute.Job, error) { return l, nil }
func (lister) Assign(context.Context, compute.Assign) error               { return nil }
func (lister) Finished() []compute.SplitIDs                               { return nil }

func (l lister) List(_ context.Context, list compute.List) (listing compute.Listing, _ error) {
	for _, id := range l.ids[len(list.Cursor):min(len(l.ids), len(list.Cursor)+list.Limit)] {
		listing.Splits = append(listing.Splits, compute.Split{ID: id, Endless: true})
	}
	listing.Cursor = make([]byte, len(list.Cursor)+len(listing.Splits))
	listing.More = len(listing.Cursor) < len(l.ids)
	return listing, nil
}

func TestAJobThatIsLargerThanAMessageComesWhole(t *testing.T) {
	c := start(t, meta.Config{})
	var ids []string
	for i := range 5000 {
		ids = append(ids, fmt.Sprintf("%02000d", i))
	}
	c.worker(compute.Config{Name: "A"}, lister{ids: ids})
	spec := graph("j", "2", "source -> f")
	spec.Fragments[0].Source = true
	c.Create(spec)
	_, err := c.WaitJob(c.Ctx(), "j", running, nil)
	require.NoError(t, err)
	await.That(t, "the listing has ended", func() bool {
		jobs, err := c.ListJobs(c.Ctx())
		require.NoError(t, err)
		return jobs.GetJobs()[0].GetSources()[0].GetListingEnded()
	})

	stream, err := metadv1.NewJobServiceClient(c.dial()).GetJob(c.Ctx(), &metadv1.GetJobRequest{Job: "j"})
	require.NoError(t, err)
	require.Greater(t, len(readAll(t, stream, func() {})), 4)

	actors, found := c.Fragment("j/source").GetActors(), map[string]int{}
	require.Len(t, actors, 2)
	for _, actor := range actors {
		require.Len(t, actor.GetSplits(), len(ids)/2)
		for _, id := range actor.GetSplits() {
			found[id]++
		}
	}
	require.Len(t, found, len(ids))
}

// Its steps are far over 1 MiB, and its write far over what etcd takes in one request.
func TestAJobOfFiftyMiB(t *testing.T) {
	c := start(t, meta.Config{})
	spec, want := graph("j", "1"), map[string]uint32{}
	for i := range 50 {
		f := &metadv1.FragmentSpec{Name: fmt.Sprint("f", i), Config: bytes.Repeat(fmt.Appendf(nil, "%07d ", i), mib/8)}
		spec.Fragments, want[f.GetName()] = append(spec.Fragments, f), crc32.ChecksumIEEE(f.GetConfig())
	}
	var mu sync.Mutex
	var got []map[string]uint32
	c.worker(compute.Config{Name: "A"}, idle{prepare: func(_ context.Context, _ *compute.Host, change *compute.Change) error {
		sums := map[string]uint32{}
		for _, f := range change.After.Fragments {
			sums[f.Name] = crc32.ChecksumIEEE(f.Config)
		}
		mu.Lock()
		defer mu.Unlock()
		got = append(got, sums)
		return nil
	}})

	c.Create(spec)
	c.server.Restart()
	c.Must(c.Jobs.RestartJob(c.Ctx(), &metadv1.RestartJobRequest{Job: "j"})) // so that the configs come from the store
	c.AwaitCheckpoint("j")

	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, []map[string]uint32{want, want}, got)
}
