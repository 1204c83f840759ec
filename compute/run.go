package compute

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// Config says who a worker is, and where its cluster is. Addrs and Name are required.
type Config struct {
	// Addrs are daemons, as host:port. Any one of them leads to the leader.
	Addrs []string
	// Name is the worker's identity across restarts: letters, digits, '-', '_' and '.', and
	// neither all digits nor all dots.
	Name string
	// Address is where other workers and routers reach it. Opaque to metad.
	Address string
	// Parallelism is how many actors of one fragment it should get. By default, its cores.
	Parallelism int
	// MaxActors is the most actors it may host, over all fragments. 0 is no limit.
	MaxActors int
	// Labels are matched against a job's placement.
	Labels map[string]string
	// Storage, if set, is where the engine keeps its state. The worker then refuses a job, and
	// blames itself, if it cannot write there or the job's other workers use another storage.
	Storage Storage

	// Leave, once closed, has metad move the actors away, after which Run returns nil.
	Leave <-chan struct{}
	// LeaveTimeout is how long that may take: 30 s by default. Run returns sooner if no
	// leader can be reached. Jobs that still have actors here then restart.
	LeaveTimeout time.Duration

	// Attached, if set, is told when the worker has registered with a leader, and when it has lost
	// that leader. The calls come one at a time, and must be quick.
	Attached func(attached bool)

	// DialOptions are for the daemons. Without credentials, the connection is in plain text.
	DialOptions []grpc.DialOption
	// Logger is slog.Default() by default.
	Logger *slog.Logger
}

// DismissedError says that metad told the worker to exit, though it had not asked to leave.
type DismissedError struct {
	Reason  metadv1.Dismissal_Reason
	Message string
}

// Error gives the reason in words.
func (e *DismissedError) Error() string {
	return "dismissed by metad: " + cmp.Or(e.Message, e.Reason.String())
}

// Run joins the cluster as a worker and hosts the engine's jobs. It follows each change
// of leader, and waits without limit for one to appear.
//
// It returns nil when ctx ends or the worker has left, and a *DismissedError if it is
// refused, removed or superseded. Every run's ctx has then ended, but Run does not
// wait for calls to the engine to return.
func Run(ctx context.Context, config Config, engine Engine) error {
	if err := config.check(); err != nil {
		return err
	}
	log := cmp.Or(config.Logger, slog.Default()).With("worker", config.Name)
	storage := newStorageCheck(ctx, config.Storage, log)
	machine := protocol.New(protocol.Config{
		Name: config.Name, Address: config.Address, Labels: maps.Clone(config.Labels),
		Parallelism: uint32(cmp.Or(config.Parallelism, runtime.GOMAXPROCS(0))), MaxActors: uint32(config.MaxActors),
		Capabilities: capabilitiesOf(engine), StorageID: storage.id, Nonce: rand.Uint64() | 1, DecodeLayout: sharedLayouts.decode,
	})
	if _, err := proto.Marshal(machine.Hello()); err != nil {
		return errors.Wrap(err, "the worker's name, address or labels")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := newWorker(ctx, machine, engine, storage, log)
	d := &dialer{
		worker: w,
		notify: config.Attached,
		addrs:  slices.Clone(config.Addrs),
		options: append([]grpc.DialOption{
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window),
		}, config.DialOptions...),
	}
	if config.Leave != nil {
		go func() {
			defer cancel()
			d.leave(ctx, config.Leave, cmp.Or(config.LeaveTimeout, 30*time.Second))
		}()
	}
	return d.stayAttached(ctx)
}

func (c Config) check() error {
	fits := func(n int) bool { return n >= 0 && n <= math.MaxInt32 }
	switch {
	case len(c.Addrs) == 0 || slices.Contains(c.Addrs, ""):
		return errors.New("a worker needs the address of a daemon, and none may be empty")
	case c.Name == "":
		return errors.New("a worker needs a name")
	case !fits(c.Parallelism):
		return errors.Newf("parallelism %d is out of range", c.Parallelism)
	case !fits(c.MaxActors):
		return errors.Newf("max actors %d is out of range", c.MaxActors)
	case c.LeaveTimeout < 0:
		return errors.Newf("leave timeout %s is negative", c.LeaveTimeout)
	}
	return nil
}
