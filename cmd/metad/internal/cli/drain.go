package cli

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/internal/render"
)

const drainPoll = 100 * time.Millisecond

func (wc workerCommands) drain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain (NAME... | --label KEY=VALUE)",
		Short: "Move all actors off workers, with no job restarting",
		Long: `Cordon workers, move all their actors away with no job restarting, and wait
until they are empty. After the timeout, or Ctrl-C, the drain goes on without
this command. 'metad worker uncordon' ends it.`,
		Example: `  metad worker drain w2
  metad worker drain w1 w2 --timeout 30s
  metad worker drain --label zone=a --dry-run`,
		ValidArgsFunction: wc.daemon.completer(completeWorkers),
	}
	var timeout time.Duration
	durationFlag(cmd, &timeout, "timeout", 5*time.Minute, "how long to wait; 0 is no limit")
	request := &metadv1.DrainWorkersRequest{}
	dryRunFlag(cmd, &request.DryRun)
	labels := cmd.Flags().StringSlice("label", nil, "in place of names, drain the workers that have this `KEY=VALUE`; if repeated, all of them")
	cmd.Args = func(cmd *cobra.Command, names []string) error {
		if len(*labels) > 0 && len(names) == 0 {
			return nil
		}
		return operands("NAME...")(cmd, names)
	}
	return wc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, names []string) (err error) {
		if len(*labels) > 0 && len(names) > 0 {
			return misused(cmd, "takes names or --label, and not both")
		}
		if request.Labels, err = parseLabels(*labels); err != nil {
			return err
		}
		request.Workers, request.RequestId = names, wc.daemon.requestID
		outcome, err := c.Cluster.DrainWorkers(ctx, request)
		if err != nil {
			return err
		}
		if len(names) == 0 {
			names = outcome.Workers
		}
		if outcome.DryRun && !wc.wantsJSON() {
			wc.out.Linef("This would drain %s.", strings.Join(names, ", "))
		} else if !outcome.DryRun {
			err = wc.awaitDrain(ctx, c, names, timeout)
		}
		if err == nil {
			wc.printOutcome(ctx, c, outcome, "Drained "+strings.Join(names, ", "))
		}
		return err
	})
}

func (wc workerCommands) awaitDrain(ctx context.Context, c *client.Client, workers []string, timeout time.Duration) error {
	const goesOn = "The drain goes on. Follow it with 'metad worker list', or end it with 'metad worker uncordon'."
	defer wc.diag.EndProgress()
	progress := drainProgress{to: wc.diag}
	for start := time.Now(); ; time.Sleep(drainPoll) {
		list, err := c.ListWorkers(ctx)
		if err != nil {
			return errors.WithHint(errors.Wrap(err, "the drain has begun, but cannot be followed"), goesOn)
		}
		busy := slices.DeleteFunc(list.Workers, func(w *metadv1.Worker) bool { return w.Actors == 0 || !isNamed(w, workers) })
		if len(busy) == 0 {
			return nil
		}
		if i := slices.IndexFunc(busy, func(w *metadv1.Worker) bool { return !w.Cordoned }); i >= 0 {
			return errors.WithHint(errors.Newf("%s was uncordoned before it was empty", busy[i].Name), "Drain it again if it should be.")
		}
		if timeout > 0 && time.Since(start) >= timeout {
			return errors.WithHint(errors.Newf("timed out after %s: %s", timeout, render.DrainState(busy)), goesOn)
		}
		progress.show(ctx, c, busy)
	}
}

func isNamed(w *metadv1.Worker, namesOrIDs []string) bool {
	return slices.ContainsFunc(namesOrIDs, func(given string) bool {
		id, err := strconv.ParseUint(given, 10, 32)
		return given == w.Name || err == nil && uint32(id) == w.Id
	})
}
