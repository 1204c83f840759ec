package client

import (
	"context"
	"fmt"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

// aroundRecv lets a test step in at each receive of each stream.
func aroundRecv(around func(recv func() error) error) client.Option {
	return client.WithDialOptions(grpc.WithChainStreamInterceptor(
		func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
			stream, err := open(ctx, desc, conn, method, opts...)
			return watchedStream{stream, around}, err
		}))
}

type watchedStream struct {
	grpc.ClientStream
	around func(func() error) error
}

func (s watchedStream) RecvMsg(m any) error {
	return s.around(func() error { return s.ClientStream.RecvMsg(m) })
}

func pull[T any](t *testing.T, seq iter.Seq2[T, error]) func() T {
	next, stop := iter.Pull2(seq)
	t.Cleanup(stop)
	return func() T {
		v, err, ok := next()
		require.True(t, ok)
		require.NoError(t, err)
		return v
	}
}

func TestABrokenListingStartsAgain(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	startJob(t, daemon.Addr())
	receives := 0
	c := connect(t, []string{daemon.Addr()}, aroundRecv(func(recv func() error) error {
		if receives++; receives == 2 {
			return errLost
		}
		return recv()
	}))
	list, err := c.ListSlots(t.Context())
	require.NoError(t, err)
	require.Equal(t, 4, receives)
	require.Len(t, list.Slots, 4)
}

func TestWatchesResumeOnTheNextLeader(t *testing.T) {
	t.Parallel()
	leader, standby := startPair(t)
	c := startJob(t, leader.Addr(), standby.Addr())

	nextUpdate, nextEvent := pull(t, c.WatchMapping(t.Context(), "j/f")), pull(t, c.ListEvents(t.Context(), 0, true))
	require.True(t, nextUpdate().Snapshot)
	sequence := nextEvent().Sequence
	watching, suspended := make(chan struct{}, 1), make(chan error)
	go func() {
		_, err := c.WaitJob(t.Context(), "j", metadv1.JobState_JOB_STATE_SUSPENDED, func(*metadv1.Job) {
			select {
			case watching <- struct{}{}:
			default:
			}
		})
		suspended <- err
	}()
	<-watching

	require.NoError(t, leader.Close())
	require.True(t, nextUpdate().Snapshot)
	outcome := reschedule(t, c, "j/f:[w1:-1,w2:+1]")
	update := nextUpdate()
	require.False(t, update.Snapshot)
	require.Equal(t, outcome.Revision, update.Revision)

	for kind := ""; kind != "reschedule"; sequence++ {
		event := nextEvent()
		require.Equal(t, sequence+1, event.Sequence, "no event is skipped or repeated")
		kind = event.Kind
	}

	_, err := c.Jobs.SuspendJob(t.Context(), &metadv1.SuspendJobRequest{Job: "j"})
	require.NoError(t, err)
	require.NoError(t, <-suspended)
}

func TestCacheAgreesWithLocate(t *testing.T) {
	t.Parallel()
	leader, standby := startPair(t)
	c := startJob(t, leader.Addr(), standby.Addr())
	_, err := c.CacheMapping(t.Context(), "j/none")
	require.Equal(t, codes.NotFound, status.Code(err))
	cache, err := c.CacheMapping(t.Context(), "j/f")
	require.NoError(t, err)
	defer cache.Close()

	for i, plan := range []string{"j/f:[w1:+3]", "j/f:[w2:-2]", "j/f:[w1:-1,w2:+1]", "j/f:[w1:-2,w2:+4]"} {
		if i == 3 {
			require.NoError(t, leader.Close())
		}
		revision := reschedule(t, c, plan).Revision
		await.That(t, "the cache has the change", func() bool { return cache.Revision() >= revision })
		for n := range 100 {
			key := fmt.Sprint("key", n)
			at, err := c.Scale.Locate(t.Context(), &metadv1.LocateRequest{Fragment: "j/f", Key: []byte(key)})
			require.NoError(t, err)
			want := client.Owner{ActorID: at.ActorId, WorkerID: at.WorkerId, Slot: at.Slot, WorkerName: at.WorkerName, Address: at.Address}
			require.Equal(t, want, cache.Owner([]byte(key)), plan)
			require.Equal(t, want, cache.OwnerOfString(key), plan)
		}
	}

	require.NoError(t, cache.Err())
	_, err = c.Jobs.DropJob(t.Context(), &metadv1.DropJobRequest{Job: "j"})
	require.NoError(t, err)
	await.That(t, "the cache knows of the drop", func() bool { return status.Code(cache.Err()) == codes.NotFound })
}
