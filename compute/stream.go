package compute

import (
	"cmp"
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/internal/dial"
)

const (
	// defaultSilence is used for Welcome.silence_ms until there has been a Welcome.
	defaultSilence = 8 * time.Second
	maxStep        = 1 << 30
	// window is fixed, since gRPC would otherwise measure the link with a ping after nearly every step.
	window = 4 << 20
)

var (
	errSilent    = errors.New("the daemon is silent")
	errBadTarget = errors.New("bad address or dial options")
)

type stream = metadv1.WorkerService_AttachClient

// attach runs one stream to one daemon, and returns why it ended.
func (d *dialer) attach(ctx context.Context, addr string) error {
	// Each attempt has a new connection, so that it meets neither gRPC's back-off nor a dead socket.
	conn, err := dial.New(addr, d.options...)
	if err != nil {
		return errors.Mark(err, errBadTarget)
	}
	defer func() { _ = conn.Close() }()

	// A frozen daemon accepts connections. Give up on its handshake early enough to find
	// the next leader before that one gives up on us.
	connectTimeout := min(max(cmp.Or(d.silence, defaultSilence)/4, maxBackOff), 2*time.Second)
	if conn.Await(ctx, connectTimeout) != nil {
		return errSilent
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(connectTimeout, func() { cancel(errSilent) })
	defer watchdog.Stop()

	var sender sync.WaitGroup
	err = d.runStream(ctx, addr, conn, watchdog, &sender)
	if errors.Is(context.Cause(ctx), errSilent) && status.Code(err) == codes.Canceled {
		err = errSilent
	}
	cancel(nil)
	sender.Wait() // A sender that outlived this stream could take, and lose, a Report meant for the next.
	return err
}

// runStream opens a stream, starts the sender of Reports, and receives until the stream ends.
func (d *dialer) runStream(ctx context.Context, addr string, conn *dial.Conn, watchdog *time.Timer, sender *sync.WaitGroup) error {
	s, err := metadv1.NewWorkerServiceClient(conn).Attach(ctx)
	if err != nil {
		return err
	}
	watchdog.Reset(cmp.Or(d.silence, defaultSilence))
	welcome, err := d.handshake(s)
	if err != nil {
		return err
	}
	d.silence = cmp.Or(time.Duration(welcome.GetSilenceMs())*time.Millisecond, defaultSilence)
	d.attached.Store(true)
	d.worker.links.pinger.attached(welcome.GetTerm(), d.silence)
	defer d.worker.links.pinger.detached()
	if d.notify != nil {
		d.notify(true)
		defer d.notify(false)
	}
	d.worker.log.Info("attached", "leader", addr, "term", welcome.GetTerm(), "id", welcome.GetWorkerId())
	if warning := welcome.GetWarning(); warning != "" {
		d.worker.log.Warn("the leader warns", "warning", warning)
	}

	heartbeat := cmp.Or(time.Duration(welcome.GetHeartbeatMs())*time.Millisecond, time.Second)
	var loads <-chan *metadv1.LoadReport
	var takesLoad bool
	d.worker.update(func(m *protocol.Machine) { takesLoad = m.Shares(metadv1.CapabilityLoad) })
	if takesLoad {
		loads = d.worker.reporter.reports
		d.worker.reporter.setInterval(time.Duration(welcome.GetLoadIntervalMs()) * time.Millisecond)
		defer d.worker.reporter.setInterval(0)
	}
	sender.Go(func() { d.worker.send(ctx, s, heartbeat, loads) })
	return d.receive(s, watchdog)
}

// handshake sends the Hello, and returns the Welcome if the machine accepts it.
func (d *dialer) handshake(s stream) (*metadv1.Welcome, error) {
	var hello *metadv1.Hello
	d.worker.update(func(m *protocol.Machine) { hello = m.Hello() })
	// After io.EOF, Recv has the reason.
	if err := s.Send(&metadv1.AttachRequest{Kind: &metadv1.AttachRequest_Hello{Hello: hello}}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	response, err := recv(s)
	if err != nil {
		return nil, err
	}
	welcome := response.GetWelcome()
	if welcome == nil {
		return nil, errors.New("the daemon answered Hello with no Welcome")
	}
	d.worker.update(func(m *protocol.Machine) { err = m.Welcome(welcome) })
	return welcome, err
}

// receive feeds Steps to the machine until the stream ends.
func (d *dialer) receive(s stream, watchdog *time.Timer) error {
	var parts []byte
	for {
		watchdog.Reset(d.silence)
		response, err := recv(s)
		if err != nil {
			return err
		}
		step := response.GetStep()
		if part := response.GetStepPart(); part != nil {
			if parts = append(parts, part.GetData()...); len(parts) > maxStep {
				return errors.New("a step is over 1 GiB")
			}
			if !part.GetLast() {
				continue
			}
			step = &metadv1.Step{}
			if err := proto.Unmarshal(parts, step); err != nil {
				return errors.Wrap(err, "join a step's parts")
			}
			parts = nil
		}
		d.worker.update(func(m *protocol.Machine) { m.Step(step) })
	}
}

// recv returns the next message, or a Dismissal as an error.
func recv(s stream) (*metadv1.AttachResponse, error) {
	response, err := s.Recv()
	if dismissal := response.GetDismissal(); dismissal != nil {
		return nil, &DismissedError{Reason: dismissal.GetReason(), Message: dismissal.GetMessage()}
	}
	return response, err
}

// send passes the machine's Reports on until the stream ends.
func (w *worker) send(ctx context.Context, s stream, heartbeat time.Duration, loads <-chan *metadv1.LoadReport) {
	// All workers attach to a new leader at the same moment, which is also when its checkpoints begin.
	// A random first interval keeps their heartbeats from arriving together, during every checkpoint.
	ticker := time.NewTicker(1 + rand.N(heartbeat))
	defer ticker.Stop()
	for {
		w.mu.Lock()
		report := w.machine.Report()
		w.mu.Unlock()
		if report != nil && s.Send(&metadv1.AttachRequest{Kind: &metadv1.AttachRequest_Report{Report: report}}) != nil {
			return // Recv fails too, with the reason.
		}
		select {
		case <-w.mayReport:
		case load := <-loads:
			if s.Send(&metadv1.AttachRequest{Kind: &metadv1.AttachRequest_Load{Load: load}}) != nil {
				return
			}
		case <-ticker.C:
			ticker.Reset(heartbeat)
			w.update((*protocol.Machine).Tick)
		case <-ctx.Done():
			return
		}
	}
}
