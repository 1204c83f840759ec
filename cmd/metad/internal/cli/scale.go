package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
)

func (a *app) scaleCommand() *cobra.Command {
	cmd := a.takesJob(&cobra.Command{
		Use:   "scale JOB --parallelism N|adaptive|load",
		Short: "Set how many actors a job's fragments have, while it runs",
		Example: `  metad job scale wordcount --parallelism 6 --dry-run
  metad job scale wordcount --fragment count --parallelism 24
  metad job scale wordcount --parallelism adaptive`,
	})
	request := &metadv1.ScaleJobRequest{}
	cmd.Flags().StringVar(&request.Parallelism, "parallelism", "", "`N` actors for each fragment, adaptive for one on every slot, or load for as many as the load needs")
	cmd.Flags().StringVar(&request.Fragment, "fragment", "", "scale only the fragment of this `NAME`, and its no_shuffle partners")
	dryRunFlag(cmd, &request.DryRun)
	require(cmd, "parallelism")
	completeFlag(cmd, "parallelism", cobra.FixedCompletions([]string{"adaptive", "load"}, cobra.ShellCompDirectiveNoFileComp))
	completeFlag(cmd, "fragment", a.completer(completeFragmentOfJob))

	return a.changes(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		request.Job, request.RequestId, request.Parallelism = args[0], a.requestID, strings.ToLower(request.Parallelism)
		request.Fragment = strings.TrimPrefix(request.Fragment, request.Job+"/") // as other commands name it
		if policy, err := catalog.ParsePolicy(request.Parallelism); err != nil || policy == catalog.Unset {
			return usagef("--parallelism must be adaptive, load or a number from 1 to %d, not %q", vnode.MaxCount, request.Parallelism)
		}
		outcome, err := c.Scale.ScaleJob(ctx, request)
		if err != nil {
			return err
		}
		a.printMoves(ctx, c, outcome, "Scaled")
		return nil
	})
}

func (a *app) rebalanceCommand() *cobra.Command {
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
		ValidArgsFunction: a.completer(func(ctx context.Context, c *client.Client, _ []string, start string) []string {
			return completeJob(ctx, c, nil, start)
		}),
	}
	request := &metadv1.RebalanceRequest{}
	by := cmd.Flags().String("by", "", "even out `WHAT`: count or load")
	cmd.Flags().BoolVar(&request.IncludeCustom, "include-custom", false, "also move fragments that were placed by 'metad reschedule'")
	dryRunFlag(cmd, &request.DryRun)
	completeFlag(cmd, "by", cobra.FixedCompletions([]string{"count", "load"}, cobra.ShellCompDirectiveNoFileComp))
	return a.changes(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		request.Jobs, request.RequestId = args, a.requestID
		show := a.printMoves
		switch strings.ToLower(*by) {
		case "":
		case "count":
			request.By = metadv1.Balance_BALANCE_COUNT
		case "load":
			request.By, show = metadv1.Balance_BALANCE_LOAD, a.printTransfers
		default:
			return usagef("--by must be count or load, not %q", *by)
		}
		outcome, err := c.Scale.Rebalance(ctx, request)
		if err != nil {
			return err
		}
		show(ctx, c, outcome, "Rebalanced")
		return nil
	})
}

// printMoves is printOutcome for a change whose point is to move actors.
func (a *app) printMoves(ctx context.Context, c *client.Client, o *metadv1.Outcome, done string) {
	if len(o.Fragments) == 0 && !a.wantsJSON() {
		a.out.Linef("No actor needs to move.")
		done = "Done"
	}
	a.printOutcome(ctx, c, o, fmt.Sprintf("%s at revision %d", done, o.Revision))
}
