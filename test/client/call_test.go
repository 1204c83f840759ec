package client

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

const addOne = "j/f:[w1:+1]"

// afterCall lets a test replace the result of each call of one method.
func afterCall(method string, replace func(error) error) client.Option {
	return client.WithDialOptions(grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, called string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
			err := invoke(ctx, called, request, reply, conn, opts...)
			if called == method {
				return replace(err)
			}
			return err
		}))
}

var errLost = status.Error(codes.Unavailable, "the reply was lost")

func TestFindsAndFollowsTheLeader(t *testing.T) {
	t.Parallel()
	leader, standby := startPair(t)
	c := connect(t, []string{harness.FreeAddr(t), standby.Addr()})
	require.Equal(t, leader.Addr(), leaderOf(t, c))

	_, err := connect(t, []string{standby.Addr()}).ListWorkers(t.Context())
	require.NoError(t, err, "a stream is redirected too")

	require.NoError(t, leader.Close())
	require.Equal(t, standby.Addr(), leaderOf(t, c))
}

func TestLeavesAFrozenDaemon(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	startJob(t, daemon.Addr())
	front := startProxy(t, daemon.Addr())
	c := connect(t, []string{front.addr, daemon.Addr()})
	require.Equal(t, 4, actorsOf(t, c))

	front.frozen.Store(true)
	reschedule(t, c, addOne)
	require.Equal(t, 5, actorsOf(t, c))
}

func TestANewClientWaitsForAPausedDaemon(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	var dialled atomic.Bool
	deaf, err := net.Listen("tcp", "127.0.0.1:0") // The kernel accepts for it, as for a paused process.
	require.NoError(t, err)
	defer func() { _ = deaf.Close() }()
	c := connect(t, []string{daemon.Addr()}, client.WithDialOptions(grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
		if !dialled.Swap(true) {
			addr = deaf.Addr().String()
		}
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	})))
	require.Equal(t, daemon.Addr(), leaderOf(t, c))
}

func TestWaitsForASlowDaemon(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	var probes, attempts atomic.Int32
	c := connect(t, []string{daemon.Addr()}, client.WithPatience(0),
		afterCall(healthpb.Health_Check_FullMethodName, func(err error) error { probes.Add(1); return err }),
		aroundRecv(func(recv func() error) error { attempts.Add(1); return recv() }))

	// Nothing happens in this cluster, for longer than a frozen daemon is given.
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		for _, err := range c.ListEvents(ctx, 1000, true) {
			ended <- err
		}
	}()
	await.That(t, "the daemon is probed again and again", func() bool { return probes.Load() > 3 })
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.EqualValues(t, 1, attempts.Load())
}

func TestALostReplyIsAppliedOnce(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	startJob(t, daemon.Addr())
	attempts := 0
	c := connect(t, []string{daemon.Addr()}, afterCall(metadv1.ScaleService_Reschedule_FullMethodName, func(err error) error {
		if attempts++; attempts < 3 {
			return errLost
		}
		return err
	}))

	request := &metadv1.RescheduleRequest{PlanText: addOne}
	outcome, err := c.Scale.Reschedule(t.Context(), request)
	require.NoError(t, err)
	require.Len(t, outcome.Fragments[0].AddedActors, 1)
	require.Equal(t, 3, attempts)
	require.Equal(t, 5, actorsOf(t, c))
	require.Empty(t, request.RequestId, "the caller's message is left alone")
}

func TestErrorsSayWhetherTheOutcomeIsKnown(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	direct := startJob(t, daemon.Addr())
	deaf := connect(t, []string{daemon.Addr()}, client.WithPatience(50*time.Millisecond),
		afterCall(metadv1.ScaleService_Reschedule_FullMethodName, func(error) error { return errLost }))

	_, err := deaf.Scale.Reschedule(t.Context(), &metadv1.RescheduleRequest{PlanText: addOne, RequestId: "first"})
	require.ErrorIs(t, err, client.ErrUnknownOutcome)
	require.ErrorContains(t, err, "the reply was lost")
	require.Equal(t, codes.Unavailable, status.Code(err))
	require.Contains(t, errors.FlattenHints(err), "request id first")
	require.Equal(t, 5, actorsOf(t, direct))

	_, err = deaf.Scale.Reschedule(t.Context(), &metadv1.RescheduleRequest{PlanText: addOne, DryRun: true})
	require.Equal(t, codes.Unavailable, status.Code(err))
	require.NotErrorIs(t, err, client.ErrUnknownOutcome, "a dry run changes nothing")

	_, err = direct.Scale.Reschedule(t.Context(), &metadv1.RescheduleRequest{PlanText: addOne, Revision: new(uint64(0))})
	require.Equal(t, codes.Aborted, status.Code(err))
	require.NotErrorIs(t, err, client.ErrUnknownOutcome)
	require.NotContains(t, err.Error(), "rpc error")
	require.NotZero(t, client.Detail(err).Revision)
	require.Equal(t, []string{client.Detail(err).Hint}, errors.GetAllHints(err))

	_, err = direct.Jobs.DropJob(t.Context(), &metadv1.DropJobRequest{Job: "\xff"})
	require.Equal(t, codes.InvalidArgument, status.Code(err))
	require.NotErrorIs(t, err, client.ErrUnknownOutcome, "it could not be sent")
}

func TestNoDaemon(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	c := connect(t, []string{addr}, client.WithPatience(time.Hour))
	_, err := c.Jobs.DropJob(t.Context(), &metadv1.DropJobRequest{Job: "j"})
	require.EqualError(t, err, "no daemon answers: "+addr+": connection refused")
	require.Equal(t, codes.Unavailable, status.Code(err))
	require.NotErrorIs(t, err, client.ErrUnknownOutcome)

	require.NoError(t, c.Close())
	_, err = c.ListJobs(t.Context())
	require.EqualError(t, err, "the client is closed")
}

func TestBadAddresses(t *testing.T) {
	for _, addrs := range [][]string{nil, {""}, {"localhost"}, {"localhost:99999"}, {"http://localhost:5690"}} {
		_, err := client.New(addrs)
		require.Error(t, err, addrs)
	}
}
