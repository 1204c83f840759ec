package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (lc layoutCommands) rebalance() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rebalance [JOB...]",
		Short: "Even out actors over the workers, or load over the actors",
		Long: `Even out the jobs that are named, or all of them.

By count, it spreads fixed jobs and single fragments over the workers, as after
the cluster has grown, and gives actors equal numbers of vnodes and splits.
Jobs with balance: load keep their shares, unless --by count is given.

By load, it keeps the actors where they are, and moves vnodes and splits until
the busiest is within 2% of the least it could have. A dry run prints the moves,
which 'metad move' applies exactly.`,
		Example: `  metad rebalance --dry-run
  metad rebalance --include-custom
  metad rebalance wordcount --by load`,
		ValidArgsFunction: lc.daemon.completer(func(ctx context.Context, c *client.Client, _ []string, start string) []string {
			return completeJob(ctx, c, nil, start)
		}),
	}
	request := &metadv1.RebalanceRequest{}
	by := cmd.Flags().String("by", "", "even out `WHAT`: count or load")
	cmd.Flags().BoolVar(&request.IncludeCustom, "include-custom", false, "also move fragments that were placed by 'metad reschedule'")
	dryRunFlag(cmd, &request.DryRun)
	completeChoices(cmd, "by", "count", "load")
	return lc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		request.Jobs, request.RequestId = args, lc.daemon.requestID
		moved := "actor"
		switch strings.ToLower(*by) {
		case "":
		case "count":
			request.By = metadv1.Balance_BALANCE_COUNT
		case "load":
			request.By, moved = metadv1.Balance_BALANCE_LOAD, "vnode or split"
		default:
			return usagef("--by must be count or load, not %q", *by)
		}
		outcome, err := c.Scale.Rebalance(ctx, request)
		if err != nil {
			return err
		}
		lc.printMoves(ctx, c, outcome, moved, "Rebalanced")
		return nil
	})
}
