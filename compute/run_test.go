package compute_test

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// line hands the test the far end of each stream. It decides nothing: the tests against
// the real daemon are in test/.
type line struct {
	metadv1.UnimplementedWorkerServiceServer
	addr  string
	calls chan *call
}

type call struct {
	*testing.T
	stream metadv1.WorkerService_AttachServer
	hello  *metadv1.Hello
	hangUp chan error
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func newLine(t *testing.T) *line {
	listener, server := listen(t), grpc.NewServer()
	l := &line{addr: listener.Addr().String(), calls: make(chan *call)}
	metadv1.RegisterWorkerServiceServer(server, l)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return l
}

func (l *line) Attach(stream metadv1.WorkerService_AttachServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	c := &call{stream: stream, hello: request.GetHello(), hangUp: make(chan error, 1)}
	for calls := l.calls; ; {
		select {
		case calls <- c:
			calls = nil
		case err := <-c.hangUp:
			return err
		case <-stream.Context().Done():
			return nil
		}
	}
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(20 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

func (l *line) answer(t *testing.T) *call {
	c := next(t, l.calls)
	c.T = t
	return c
}

func (l *line) welcome(t *testing.T) *call {
	c := l.answer(t)
	c.say(`welcome{protocol_version:1 cluster_id:"c" term:2 worker_id:1 heartbeat_ms:5 silence_ms:60000}`)
	return c
}

func (c *call) say(text string) {
	response := &metadv1.AttachResponse{}
	require.NoError(c, prototext.Unmarshal([]byte(text), response))
	require.NoError(c, c.stream.Send(response))
}

func (c *call) order(item string) { c.say(`step{items{` + item + `}}`) }

// hear skips heartbeats and holdups.
func (c *call) hear() *metadv1.Report {
	for {
		request, err := c.stream.Recv()
		require.NoError(c, err)
		report := request.GetReport()
		if report.Holdups = nil; proto.Size(report) > 0 {
			return report
		}
	}
}

func (c *call) prepare(job, run string) *metadv1.Prepared {
	c.order(prepareItem(job, run))
	return c.hear().GetPrepared()[0]
}

func prepareItem(job, run string) string {
	return `prepare{change_id:1 job_id:` + job + ` run:` + run + ` fragments{id:1}
		layouts{fragment_id:1 actor_ids:1 worker_ids:1 run_lengths:4 run_actors:0}}`
}

// engine runs every job's Barrier through one function.
type engine struct {
	barrier func(context.Context, *compute.Host)
}

type job struct {
	engine
	host *compute.Host
}

func (e engine) Open(_ context.Context, host *compute.Host) (compute.Job, error) {
	return job{engine: e, host: host}, nil
}
func (engine) Forget(context.Context, string, compute.FragmentID) error { return nil }
func (job) Prepare(context.Context, *compute.Change) error              { return nil }
func (job) Abort()                                                      {}
func (job) Commit(context.Context, compute.Commit) error                { return nil }
func (j job) Barrier(ctx context.Context, _ compute.Barrier) error {
	j.barrier(ctx, j.host)
	return nil
}

func start(t *testing.T, config compute.Config, e engine) <-chan error {
	config.Name, config.Logger = "w1", slog.New(slog.DiscardHandler)
	done := make(chan error, 1)
	go func() { done <- compute.Run(t.Context(), config, e) }()
	return done
}

func TestAHungOrPanickingJobHoldsUpNothingElse(t *testing.T) {
	l, stopped, release := newLine(t), make(chan struct{}), make(chan struct{})
	defer close(release)
	entered := make(chan struct{})
	start(t, compute.Config{Addrs: []string{l.addr}}, engine{barrier: func(ctx context.Context, host *compute.Host) {
		switch {
		case host.Job == 1 && host.Number == 1:
			close(entered)
			<-ctx.Done()
			close(stopped)
			<-release
		case host.Job == 2:
			panic("boom")
		}
	}})
	c := l.welcome(t)
	for _, job := range []string{"1", "2", "3"} {
		require.Empty(t, c.prepare(job, "1").GetError())
	}
	c.order(`barrier{epoch:5 job_ids:[1,3] change_id:1}`)
	require.Equal(t, []uint32{3}, c.hear().GetAcks()[0].GetJobIds())
	c.order(`barrier{epoch:5 job_ids:2 change_id:1}`)
	require.Equal(t, "panic: boom", c.hear().GetFailures()[0].GetError())

	next(t, entered)
	c.order(`stop{job_id:1}`)
	next(t, stopped)
	require.Empty(t, c.prepare("1", "2").GetError())
	c.order(`barrier{epoch:6 job_ids:1 change_id:1}`)
	require.Equal(t, []uint32{1}, c.hear().GetAcks()[0].GetJobIds())
}

func TestAnEngineWithoutSourcesRefusesOne(t *testing.T) {
	l := newLine(t)
	start(t, compute.Config{Addrs: []string{l.addr}}, engine{})
	c := l.welcome(t)
	c.order(`prepare{change_id:1 job_id:1 run:1 fragments{id:1 source:true} layouts{fragment_id:1 actor_ids:1 worker_ids:1 run_lengths:4 run_actors:0}}`)
	require.Contains(t, c.hear().GetPrepared()[0].GetError(), "reads no splits")
}

func TestFollowsTheLeader(t *testing.T) {
	first, frozen, standby, leader := newLine(t), listen(t), newLine(t), newLine(t)
	start(t, compute.Config{Addrs: []string{first.addr, frozen.Addr().String(), standby.addr}}, engine{})
	first.answer(t).say(`welcome{protocol_version:1 cluster_id:"c" term:2 worker_id:1 incarnation:9 heartbeat_ms:5 silence_ms:300}`)

	// The first falls silent, and the second never shakes hands. Being slow only costs a round.
	redirect, err := status.New(codes.Unavailable, "standby").WithDetails(&metadv1.ErrorDetail{Leader: leader.addr})
	require.NoError(t, err)
	var c *call
	for c == nil {
		select {
		case asked := <-standby.calls:
			asked.hangUp <- redirect.Err()
		case c = <-leader.calls:
		}
	}
	require.EqualValues(t, 9, c.hello.GetIncarnation())
	require.EqualValues(t, 2, c.hello.GetTerm())
}

func TestJoinsPartsWithinAStreamAndKeepsJobsAcrossStreams(t *testing.T) {
	l := newLine(t)
	start(t, compute.Config{Addrs: []string{l.addr}}, engine{})
	step := &metadv1.Step{}
	require.NoError(t, prototext.Unmarshal([]byte(`items{`+prepareItem("1", "1")+`}`), step))
	data, err := proto.Marshal(step)
	require.NoError(t, err)
	send := func(c *call, data []byte, last bool) {
		require.NoError(t, c.stream.Send(&metadv1.AttachResponse{Kind: &metadv1.AttachResponse_StepPart{StepPart: &metadv1.StepPart{Data: data, Last: last}}}))
	}

	c := l.welcome(t)
	send(c, data[:5], false)
	c.hangUp <- nil
	c = l.welcome(t)
	send(c, data[:7], false)
	send(c, data[7:], true)
	require.Len(t, c.hear().GetPrepared(), 1)
	c.hangUp <- nil
	require.Len(t, l.answer(t).hello.GetJobs(), 1)
}

func TestExits(t *testing.T) {
	leave := make(chan struct{})
	close(leave)
	t.Run("when dismissed", func(t *testing.T) {
		l := newLine(t)
		done := start(t, compute.Config{Addrs: []string{l.addr}}, engine{})
		l.welcome(t).say(`dismissal{reason:REASON_SUPERSEDED message:"a newer process has the name"}`)
		var dismissed *compute.DismissedError
		require.ErrorAs(t, next(t, done), &dismissed)
		require.EqualError(t, dismissed, "dismissed by metad: a newer process has the name")
	})
	t.Run("when it is not let in", func(t *testing.T) {
		l := newLine(t)
		done := start(t, compute.Config{Addrs: []string{l.addr}}, engine{})
		l.answer(t).hangUp <- status.Error(codes.Unauthenticated, "no token")
		require.ErrorContains(t, next(t, done), "no token")
	})
	t.Run("when it has left", func(t *testing.T) {
		l, leave := newLine(t), make(chan struct{})
		done := start(t, compute.Config{Addrs: []string{l.addr}, Leave: leave, LeaveTimeout: time.Hour}, engine{})
		c := l.welcome(t)
		close(leave)
		require.True(t, c.hear().GetLeaving())
		c.say(`dismissal{reason:REASON_LEFT}`)
		require.NoError(t, next(t, done))
	})
	t.Run("when leaving takes too long", func(t *testing.T) {
		l, leave := newLine(t), make(chan struct{})
		done := start(t, compute.Config{Addrs: []string{l.addr}, Leave: leave, LeaveTimeout: time.Millisecond}, engine{})
		l.welcome(t).prepare("1", "1")
		close(leave)
		require.NoError(t, next(t, done))
	})
	t.Run("when there is no leader to take leave of", func(t *testing.T) {
		done := start(t, compute.Config{Addrs: []string{listen(t).Addr().String()}, Leave: leave, LeaveTimeout: time.Hour}, engine{})
		require.NoError(t, next(t, done))
	})
	t.Run("on a bad config", func(t *testing.T) {
		addrs := []string{listen(t).Addr().String()}
		require.ErrorContains(t, next(t, start(t, compute.Config{}, engine{})), "address of a daemon")
		require.ErrorContains(t, next(t, start(t, compute.Config{Addrs: addrs, Parallelism: -1}, engine{})), "out of range")
		require.ErrorContains(t, next(t, start(t, compute.Config{Addrs: addrs, Labels: map[string]string{"a": "\xff"}}, engine{})), "UTF-8")
	})
}
