package cli

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/internal/render"
)

// A console is where a command writes, and the format that --output asks for.
type console struct {
	out, diag *render.Printer // standard output and standard error
	format    string
}

func (con *console) flags(root *cobra.Command) {
	root.PersistentFlags().StringVarP(&con.format, "output", "o", "table", "the `format` of results: table or json")
	completeChoices(root, "output", "table", "json")
}

func (con *console) checkFormat() error {
	if con.format != "table" && con.format != "json" {
		return errors.Newf("--output must be table or json, not %q", con.format)
	}
	return nil
}

func (con *console) wantsJSON() bool { return con.format == "json" }

// print writes a result as JSON if that was asked for, and otherwise for people.
func (con *console) print(result proto.Message, forPeople func()) {
	if con.wantsJSON() {
		con.out.JSON(result)
	} else {
		forPeople()
	}
}

// printSummary is print for a result whose jobs come without their fragments.
func (con *console) printSummary(result proto.Message, forPeople func()) {
	if con.wantsJSON() {
		con.out.SummaryJSON(result)
	} else {
		forPeople()
	}
}

// printFields is print for a result of one line that is no message of the API.
func (con *console) printFields(fields map[string]string, format string, args ...any) {
	result := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	for name, value := range fields {
		result.Fields[name] = structpb.NewStringValue(value)
	}
	con.print(result, func() { con.out.Linef(format, args...) })
}

// printOutcome writes what a change did. The summary is a sentence without its full stop.
func (con *console) printOutcome(ctx context.Context, c *client.Client, o *metadv1.Outcome, summary string) {
	con.print(o, func() {
		if len(o.Fragments) > 0 {
			con.out.Changes(o.Fragments, workerNames(ctx, c))
			con.out.Balances(o)
		}
		if o.DryRun {
			con.out.Linef("Dry run at revision %d: nothing was changed.", o.Revision)
		} else {
			con.out.Linef("%s.", summary)
		}
	})
	con.diag.Remarks(o)
}

// printMoves is printOutcome for a change whose point is to move something. moved names that, in the singular.
func (con *console) printMoves(ctx context.Context, c *client.Client, o *metadv1.Outcome, moved, done string) {
	if len(o.Fragments) == 0 && !con.wantsJSON() {
		con.out.Linef("No %s needs to move.", moved)
		done = "Done"
	}
	con.printOutcome(ctx, c, o, fmt.Sprintf("%s at revision %d", done, o.Revision))
}

func (con *console) warnf(format string, args ...any) { con.diag.Linef("warning: "+format, args...) }

// warnOfIdleFlag says why a flag that was given does nothing.
func (con *console) warnOfIdleFlag(name, why string) {
	con.warnf("--%s has no effect: %s", name, why)
}

// logFlags gives a command that runs for long its --log-level, and returns what
// makes its logger. Logs go to standard error, as JSON under -o json.
func (con *console) logFlags(cmd *cobra.Command, level slog.Level) func() *slog.Logger {
	cmd.Flags().TextVar(&level, "log-level", level, "the least `level` that is logged: debug, info, warn or error")
	completeChoices(cmd, "log-level", "debug", "info", "warn", "error")
	return func() *slog.Logger {
		options := &slog.HandlerOptions{Level: level}
		if con.wantsJSON() {
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
		}
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	}
}

// workerNames does its best: a table with ids for names is better than an error.
func workerNames(ctx context.Context, c *client.Client) render.Names {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	list, _ := c.ListWorkers(ctx)
	return render.NamesOf(list.GetWorkers())
}
