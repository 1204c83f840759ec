package cli

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/cmd/metad/internal/render"
	"github.com/metad/metad/meta/coordinator"
)

// lookupTimeout bounds a call that only adorns: for names in a table, or to complete a word.
const lookupTimeout = 2 * time.Second

// A remote is the daemon that --addr names, as commands call it.
type remote struct {
	addrs    []string
	security *security
	progress *render.Printer
	// requestID is --request-id, or else a random one once a change has begun.
	requestID string
}

func (r *remote) flags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&r.addrs, "addr", []string{defaultAddr}, "any of the cluster's daemons, as `HOST:PORT[,HOST:PORT...]`")
}

// action is the body of a command that talks to the daemon.
type action func(ctx context.Context, c *client.Client, args []string) error

// calls makes an action the body of cmd.
func (r *remote) calls(cmd *cobra.Command, do action) *cobra.Command {
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := r.connect()
		if err != nil {
			return err
		}
		defer func() { _ = c.Close() }()
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return do(ctx, c, args)
	}
	return cmd
}

// changes is calls for a command that changes something, and so has a request id.
func (r *remote) changes(cmd *cobra.Command, do action) *cobra.Command {
	markAsChanging(cmd)
	cmd.Flags().StringVar(&r.requestID, "request-id", "", "an `ID` that makes the command safe to repeat: it is applied once")
	return r.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if err := checkDryRun(cmd); err != nil {
			return err
		}
		if len(r.requestID) > coordinator.MaxRequestID {
			return usagef("--request-id is over %d bytes", coordinator.MaxRequestID)
		}
		if r.requestID == "" {
			r.requestID = rand.Text()
		}
		return do(ctx, c, args)
	})
}

// connect makes a client for --addr. It dials nothing yet.
func (r *remote) connect() (*client.Client, error) {
	for i, addr := range r.addrs {
		r.addrs[i] = strings.TrimSpace(addr)
	}
	credentials, err := r.security.credentials()
	if err != nil {
		return nil, err
	}
	c, err := client.New(r.addrs, client.WithDialOptions(append(client.DialOptionsFrom(credentials), warmingBar(r.progress))...))
	if err != nil {
		return nil, usagef("--addr: %v", err)
	}
	return c, nil
}

// withTimeout is [context.WithTimeout], except that 0 is no limit.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}

// unlessInterrupted is for streams that end only by Ctrl-C, which is then no failure.
func unlessInterrupted(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
