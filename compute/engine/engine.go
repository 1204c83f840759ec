package engine

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/exchange"
	"github.com/metad/metad/compute/engine/internal/operator"
	"github.com/metad/metad/compute/state"
	"github.com/metad/metad/vnode"
)

// stopTimeout is how long Run waits for actors to end; one may hang in a source.
const stopTimeout = 2 * time.Second

// Config describes a compute node. Addrs and Name are required.
type Config struct {
	// These are as in compute.Config.
	Addrs                  []string
	Name                   string
	Parallelism, MaxActors int
	Labels                 map[string]string
	Leave                  <-chan struct{}
	LeaveTimeout           time.Duration
	Attached               func(attached bool)
	DialOptions            []grpc.DialOption
	Logger                 *slog.Logger

	// Listen is where records from other workers arrive: 127.0.0.1:0 by default.
	Listen string
	// Advertise is how the others reach it. By default it is the address listened on,
	// with the machine's name in place of a wildcard.
	Advertise string
	// ExchangeCredentials secure both ends of the connections between workers, which are
	// otherwise in plain text.
	ExchangeCredentials credentials.TransportCredentials

	// StateDir holds the checkpoints: metad-state by default. It is made if need be.
	StateDir string
	// StateURL, in place of StateDir, is a bucket for them: s3://BUCKET/PREFIX?OPTIONS. The program
	// must link the scheme's driver, such as gocloud.dev/blob/s3blob.
	StateURL string
	// CacheDir holds the node's own working copy of state: a temporary folder by default.
	// Losing it loses nothing.
	CacheDir string
	// FilesRoot is the folder that the paths in a job are relative to, and cannot leave.
	// By default it is the current one.
	FilesRoot string
	// SecretsDir is the folder of the files that a config can name in place of a string, as
	// {"secret_file": "NAME"}. There is none by default. With {"secret_env": "NAME"}, a config can
	// name a variable whose name begins with METAD_SECRET_.
	SecretsDir string

	// Operators are further operators and sinks, by name. All nodes that may run a job need those that it names.
	Operators map[string]Operator
	// Sources are further source operators, by name.
	Sources map[string]NewSource
	// Tap, if set, sees each record as a sink takes it, before any commit, to measure
	// latency by. It is called concurrently, and must not keep or change the record.
	Tap func(record []byte)
}

// Run is the life of a compute node. It returns nil at once when ctx ends, and when the
// node has drained after Config.Leave was closed. Otherwise it is as compute.Run.
func Run(ctx context.Context, config Config) error {
	if err := operator.CheckNames(config.Operators, config.Sources); err != nil {
		return err
	}
	files, err := os.OpenRoot(cmp.Or(config.FilesRoot, "."))
	if err != nil {
		return errors.Wrap(err, "the files root")
	}
	defer func() { _ = files.Close() }()
	store, err := openStore(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	listener, err := net.Listen("tcp", cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return errors.Wrap(err, "listen for other workers")
	}
	defer func() { _ = listener.Close() }()

	e := &engine{config: config, files: files, store: store, node: exchange.NewNode(cmp.Or(config.ExchangeCredentials, insecure.NewCredentials()))}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return errors.Wrap(e.node.Serve(listener), "serve other workers") })
	group.Go(func() error {
		defer e.close()
		return compute.Run(ctx, compute.Config{
			Addrs: config.Addrs, Name: config.Name, Address: cmp.Or(config.Advertise, reachable(listener.Addr())),
			Parallelism: config.Parallelism, MaxActors: config.MaxActors, Labels: config.Labels,
			Leave: config.Leave, LeaveTimeout: config.LeaveTimeout, DialOptions: config.DialOptions, Logger: config.Logger,
			Storage: store, Attached: config.Attached,
		}, e)
	})
	return group.Wait()
}

func openStore(ctx context.Context, config Config) (*state.Store, error) {
	if config.StateURL == "" {
		config.StateDir = cmp.Or(config.StateDir, "metad-state")
	}
	return state.Open(ctx, state.Config{Dir: config.StateDir, URL: config.StateURL, CacheDir: config.CacheDir, Logger: config.Logger})
}

func reachable(addr net.Addr) string {
	host, port, _ := net.SplitHostPort(addr.String())
	if name, err := os.Hostname(); err == nil && net.ParseIP(host).IsUnspecified() {
		host = name
	}
	return net.JoinHostPort(host, port)
}

// engine is a compute.LinkEngine.
type engine struct {
	config Config
	files  *os.Root
	store  *state.Store
	node   *exchange.Node

	opening sync.Mutex // Keeps a late Open from racing with close.
	jobs    sync.WaitGroup
}

func (e *engine) Open(ctx context.Context, host *compute.Host) (compute.Job, error) {
	e.opening.Lock()
	defer e.opening.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e.node.Identify(host.Cluster, host.Worker)
	j := newJob(ctx, e, host)
	e.jobs.Add(1)
	context.AfterFunc(ctx, func() {
		defer e.jobs.Done()
		j.close()
	})
	return j, nil
}

// env is what every operator on the node is given.
func (e *engine) env() operator.Env {
	return operator.Env{Files: e.files, SecretsDir: e.config.SecretsDir, Sources: e.config.Sources, Operators: e.config.Operators, Tap: e.config.Tap}
}

func (e *engine) Forget(ctx context.Context, cluster string, fragment compute.FragmentID) error {
	return e.store.Forget(ctx, cluster, fragment)
}

func (e *engine) Ping(ctx context.Context, peer compute.Peer) error { return e.node.Ping(ctx, peer) }

// KnowsHash implements compute.HashingEngine.
func (*engine) KnowsHash(vnode.Hash) bool { return true }

// close follows the end of every run.
func (e *engine) close() {
	e.node.Close()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		e.opening.Lock()
		defer e.opening.Unlock()
		e.jobs.Wait()
	}()
	select {
	case <-stopped:
	case <-time.After(stopTimeout):
	}
}
