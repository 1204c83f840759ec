package cli

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/internal/render"
	"github.com/metad/metad/meta/coordinator"
)

// lookupTimeout bounds a call that only adorns: for names in a table, or to complete a word.
const lookupTimeout = 2 * time.Second

// action is the body of a command that talks to the daemon.
type action func(ctx context.Context, c *client.Client, args []string) error

// calls makes an action the body of cmd.
func (a *app) calls(cmd *cobra.Command, do action) *cobra.Command {
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.connect()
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
func (a *app) changes(cmd *cobra.Command, do action) *cobra.Command {
	markAsChanging(cmd)
	cmd.Flags().StringVar(&a.requestID, "request-id", "", "an `ID` that makes the command safe to repeat: it is applied once")
	return a.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if err := checkDryRun(cmd); err != nil {
			return err
		}
		if len(a.requestID) > coordinator.MaxRequestID {
			return usagef("--request-id is over %d bytes", coordinator.MaxRequestID)
		}
		if a.requestID == "" {
			a.requestID = rand.Text()
		}
		return do(ctx, c, args)
	})
}

// connect makes a client for --addr. It dials nothing yet.
func (a *app) connect() (*client.Client, error) {
	for i, addr := range a.addrs {
		a.addrs[i] = strings.TrimSpace(addr)
	}
	credentials, err := a.security.credentials()
	if err != nil {
		return nil, err
	}
	c, err := client.New(a.addrs, client.WithDialOptions(append(client.DialOptionsFrom(credentials), a.warmingBar())...))
	if err != nil {
		return nil, usagef("--addr: %v", err)
	}
	return c, nil
}

func (a *app) wantsJSON() bool { return a.output == "json" }

// print writes a result as JSON if that was asked for, and otherwise for people.
func (a *app) print(result proto.Message, forPeople func()) {
	if a.wantsJSON() {
		a.out.JSON(result)
	} else {
		forPeople()
	}
}

// printFields is print for a result of one line that is no message of the API.
func (a *app) printFields(fields map[string]string, format string, args ...any) {
	result := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for name, value := range fields {
		result.Fields[name] = structpb.NewStringValue(value)
	}
	a.print(result, func() { a.out.Linef(format, args...) })
}

// printOutcome writes what a change did. The summary is a sentence without its full stop.
func (a *app) printOutcome(ctx context.Context, c *client.Client, o *metadv1.Outcome, summary string) {
	a.print(o, func() {
		if len(o.Fragments) > 0 {
			a.out.Changes(o.Fragments, workerNames(ctx, c))
			a.out.Balances(o)
		}
		if o.DryRun {
			a.out.Linef("Dry run at revision %d: nothing was changed.", o.Revision)
		} else {
			a.out.Linef("%s.", summary)
		}
	})
	a.diag.Remarks(o)
}

// workerNames does its best: a table with ids for names is better than an error.
func workerNames(ctx context.Context, c *client.Client) render.Names {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	list, _ := c.ListWorkers(ctx)
	return render.NamesOf(list.GetWorkers())
}

// readFile parses a file, or standard input if the path is "-".
func readFile[T any](cmd *cobra.Command, path string, parse func(name string, r io.Reader) (T, error)) (T, error) {
	f, err := openInput(cmd, path)
	if err != nil {
		var none T
		return none, err
	}
	defer func() { _ = f.Close() }()
	if path == "-" {
		path = "standard input"
	}
	return parse(path, f)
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
