package meta

import (
	"cmp"
	"context"
	"net"
	"os"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/reload"
	"github.com/metad/metad/meta/internal/admission"
	"github.com/metad/metad/meta/internal/auth"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/metrics"
	"github.com/metad/metad/meta/internal/monitor"
	"github.com/metad/metad/meta/internal/server"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/meta/internal/web"
)

// flushTimeout is how long a stopping daemon lets its last answers travel.
const flushTimeout = time.Second

// A Daemon is a running metad. Its methods are safe for concurrent use.
type Daemon struct {
	rpcListener, webListener net.Listener
	access                   *auth.Checker
	files                    *reload.Set

	stop context.CancelFunc
	done chan struct{}
	err  error
}

// Start listens, opens the store and stands for election. With the embedded store it returns once
// the daemon leads. ctx bounds the start, not the daemon, which runs until Close.
func Start(ctx context.Context, cfg Config) (_ *Daemon, err error) {
	if cfg, err = cfg.complete(); err != nil {
		return nil, err
	}
	d := &Daemon{files: reload.NewSet(cfg.Logger), done: make(chan struct{})}
	if d.access, err = cfg.access(d.files); err != nil {
		return nil, err
	}
	// Listening comes first, so that a port in use leaves no data folder behind.
	if d.rpcListener, err = listen(ctx, cfg.Listen, "--listen"); err != nil {
		return nil, err
	}
	if d.webListener, err = listen(ctx, cfg.HTTP, "--http"); err != nil {
		return nil, errors.CombineErrors(err, d.rpcListener.Close())
	}
	st, err := openStore(ctx, cfg)
	if err != nil {
		return nil, errors.CombineErrors(err, errors.Join(d.rpcListener.Close(), d.webListener.Close()))
	}
	var seat *driver.Seat
	loads := monitor.New(cfg.LoadInterval, func() *catalog.Catalog { return latestCatalog(seat) })
	meter := metrics.NewMeter()
	seat = driver.NewSeat(st, cfg.driver(cmp.Or(cfg.Advertise, reachable(d.rpcListener.Addr())), stepMeter{meter, loads}))

	var running context.Context
	running, d.stop = context.WithCancel(context.WithoutCancel(ctx))
	go d.run(running, cfg, st, seat, meter, loads)
	if len(cfg.Etcd) > 0 {
		return d, nil
	}
	select {
	case <-seat.Tried():
		return d, nil
	case <-d.done:
		return nil, d.err
	case <-ctx.Done():
		return nil, errors.CombineErrors(ctx.Err(), d.Close())
	}
}

func (d *Daemon) run(ctx context.Context, cfg Config, st *store.Store, seat *driver.Seat, meter *metrics.Meter, loads *monitor.Monitor) {
	defer close(d.done)
	gate, feed := admission.NewGate(), monitor.NewFeed(loads, seat.Measured)
	rpc := server.New(seat, server.Config{SendTimeout: 2 * cfg.WorkerTimeout, TLS: cfg.GetTLS, Access: d.access, Gate: gate, Monitor: loads, Feed: feed, Logger: cfg.Logger})
	series := metrics.Handler(meter, metrics.Config{Seat: seat, Monitor: loads, MaxSeries: cfg.MaxSeries, Version: cfg.Version})
	site := web.New(web.Config{API: rpc, Seat: seat, Metrics: series, Hosts: cfg.hosts(), TLS: cfg.GetTLS, Access: d.access, Gate: gate, Logger: cfg.Logger})

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var serving sync.WaitGroup
	serving.Go(func() { d.files.Watch(ctx) })
	serving.Go(func() { loads.Run(ctx) })
	serving.Go(func() { feed.Run(ctx) })
	serving.Go(func() { fail(errors.Wrap(rpc.Serve(d.rpcListener), "serving gRPC")) })
	serving.Go(func() { fail(errors.Wrap(site.Serve(cfg.secured(d.webListener)), "serving HTTP")) })

	// The seat is given up first, so that a standby takes over at once.
	if d.err = seat.Run(ctx); d.err == nil && !errors.Is(context.Cause(ctx), context.Canceled) {
		d.err = context.Cause(ctx)
	}
	stopServing(rpc)
	d.err = errors.CombineErrors(d.err, errors.Join(site.Close(), st.Close()))
	fail(nil) // which ends the monitor, if the seat stopped by itself
	serving.Wait()
}

func stopServing(rpc *grpc.Server) {
	hurry := time.AfterFunc(flushTimeout, rpc.Stop)
	defer hurry.Stop()
	rpc.GracefulStop()
}

// Addr returns the address on which the daemon serves gRPC.
func (d *Daemon) Addr() string { return d.rpcListener.Addr().String() }

// HTTPAddr returns the address on which the daemon serves HTTP.
func (d *Daemon) HTTPAddr() string { return d.webListener.Addr().String() }

// Reload reads Config.AuthFile again now, and logs how that went. If the file is bad, the old tokens stay.
func (d *Daemon) Reload() { d.files.Reload() }

// Done is closed when the daemon has stopped.
func (d *Daemon) Done() <-chan struct{} { return d.done }

// Err returns why the daemon stopped by itself, or failed to stop cleanly. It is nil while it runs.
func (d *Daemon) Err() error {
	select {
	case <-d.done:
		return d.err
	default:
		return nil
	}
}

// Close resigns, stops the daemon and returns Err. Jobs run on without it.
func (d *Daemon) Close() error {
	d.stop()
	<-d.done
	return d.err
}

func listen(ctx context.Context, address, flag string) (net.Listener, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	return l, errors.WithHintf(errors.Wrapf(err, "cannot listen on %s", address),
		"stop whatever is using that address, or give another with %s", flag)
}

// reachable returns the address that others can dial for a listener, which may be on all interfaces.
func reachable(addr net.Addr) string {
	host, port, _ := net.SplitHostPort(addr.String())
	if name, err := os.Hostname(); err == nil && net.ParseIP(host).IsUnspecified() {
		host = name
	}
	return net.JoinHostPort(host, port)
}
