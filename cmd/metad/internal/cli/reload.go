package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/metad/metad/internal/reload"
)

// A reloader keeps the files of a daemon or a compute node current.
type reloader struct {
	files   *reload.Set
	log     *slog.Logger
	hangups chan os.Signal
}

// newReloader catches SIGHUP from now until the process ends, so that one that comes early or late does not kill it.
func newReloader(log *slog.Logger) *reloader {
	r := &reloader{files: reload.NewSet(log), log: log, hangups: make(chan os.Signal, 1)}
	signal.Notify(r.hangups, syscall.SIGHUP)
	return r
}

// start reloads the files that change. At SIGHUP it reloads them all, and calls the others.
func (r *reloader) start(ctx context.Context, others ...func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { r.files.Watch(ctx) })
	running.Go(func() {
		for {
			select {
			case <-r.hangups:
			case <-ctx.Done():
				return
			}
			r.log.Info("got SIGHUP; reloading any certificates, authorities and tokens")
			r.files.Reload()
			for _, reload := range others {
				reload()
			}
		}
	})
	return func() { cancel(); running.Wait() }
}
