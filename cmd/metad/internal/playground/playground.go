package playground

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/internal/render"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
)

const (
	jobName     = "wordcount"
	workers     = 3
	parallelism = 4
	// loadInterval is short, so that there is load to see as soon as the dashboard is open.
	loadInterval = time.Second
)

// Config says what a playground counts, and where.
type Config struct {
	// Dir is the playground's folder. Empty is a temporary one, removed at the end.
	Dir string
	// Files are the files and folders to count. With none, text is generated without end.
	Files []string
	// Rate is the lines a second that each reader takes. 0 is no limit, and nil a pace for play.
	Rate *int

	// These are as in meta.Config.
	Listen, HTTP string
	Insecure     bool
	// NeedsAddr reports whether a command must be given --addr to find a daemon at addr.
	NeedsAddr func(addr string) bool

	Sources   map[string]engine.NewSource
	Operators map[string]engine.Operator
	Out       *render.Printer
	Logger    *slog.Logger
}

// Run runs a playground until ctx ends, or a part of it fails.
func Run(ctx context.Context, config Config) error {
	files, err := listFiles(config.Files, config.Dir)
	if err != nil {
		return errors.WithHint(err, "Give files or folders of text, or none to count generated text.")
	}
	dir := folder{path: config.Dir}
	if dir.temporary = dir.path == ""; dir.temporary {
		if dir.path, err = os.MkdirTemp("", "metad-playground-"); err != nil {
			return errors.WithHint(err, "Give a folder with --dir.")
		}
		defer func() { _ = os.RemoveAll(dir.path) }()
	}
	if dir.path, err = filepath.Abs(dir.path); err != nil {
		return err
	}

	// The daemon starts first, as its lock keeps a second playground out of the folder.
	daemon, err := meta.Start(ctx, meta.Config{
		Listen: config.Listen, HTTP: config.HTTP, Insecure: config.Insecure, DataDir: dir.join("data"), Logger: config.Logger,
		LoadInterval: loadInterval,
	})
	if err != nil {
		return err
	}
	p := &playground{Config: config, dir: dir, daemon: daemon}
	if err = p.dir.prepare(ctx, files, config.Rate); err == nil {
		err = p.run(ctx)
	}
	return cmp.Or(daemon.Close(), err)
}

type playground struct {
	Config
	dir    folder
	daemon *meta.Daemon
}

func (p *playground) run(ctx context.Context) error {
	c, err := client.New([]string{p.daemon.Addr()})
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-p.daemon.Done():
			return cmp.Or(p.daemon.Err(), context.Canceled)
		}
	})
	for i := range workers {
		parts.Go(func() error { return p.runWorker(ctx, fmt.Sprintf("w%d", i+1)) })
		// One at a time, so that w1 gets the id 1.
		if err := awaitWorkers(ctx, c, i+1); err != nil {
			parts.Go(func() error { return err })
			return parts.Wait()
		}
	}
	if p.dir.endless {
		parts.Go(func() error { return generate(ctx, p.dir, p.dir.rate) })
	}
	parts.Go(func() error { return p.runJob(ctx, c) })
	return parts.Wait()
}

func (p *playground) runWorker(ctx context.Context, name string) error {
	err := engine.Run(ctx, engine.Config{
		Addrs: []string{p.daemon.Addr()}, Name: name, Parallelism: parallelism,
		StateDir: p.dir.join("state"), FilesRoot: p.dir.path, Sources: p.Sources, Operators: p.Operators, Logger: p.Logger.With("worker", name),
	})
	return errors.Wrapf(err, "worker %s", name)
}

func awaitWorkers(ctx context.Context, c *client.Client, n int) error {
	for ; ; time.Sleep(5 * time.Millisecond) {
		s, err := c.Cluster.GetStatus(ctx, &metadv1.GetStatusRequest{})
		if err != nil || int(s.Workers-s.LostWorkers) >= n {
			return err
		}
	}
}

// runJob creates the job unless the folder has had it, and says when it has finished.
func (p *playground) runJob(ctx context.Context, c *client.Client) error {
	_, err := c.GetJob(ctx, jobName)
	missing := status.Code(err) == codes.NotFound
	dropped := missing && p.dir.hasOutput() // a second run would add to the first one's output
	if missing && !dropped {
		_, err = c.Jobs.CreateJob(ctx, &metadv1.CreateJobRequest{Spec: p.dir.job})
	}
	if err != nil && !dropped {
		return err
	}
	p.welcome()
	_, err = c.WaitJob(ctx, jobName, metadv1.JobState_JOB_STATE_FINISHED, nil)
	switch {
	case status.Code(err) == codes.NotFound:
		p.sayDropped()
	case err != nil:
		return err
	default:
		p.sayFinished()
	}
	return nil
}
