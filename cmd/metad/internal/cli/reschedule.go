package cli

import (
	"context"
	"regexp"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/specfile"
	"github.com/metad/metad/scale"
)

// layoutCommands move actors, vnodes and splits while data flows.
type layoutCommands struct {
	*console
	daemon *remote
}

// planByUnits matches the start of an older risectl's plan, such as 3-[0,1]+[4,5].
var planByUnits = regexp.MustCompile(`^\s*\d+[-+]\[`)

func (lc layoutCommands) reschedule() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reschedule PLAN | --from FILE",
		Short: "Add and remove actors, per fragment and worker, while data flows",
		Long: `Add and remove actors, per fragment and worker, all or nothing. No job restarts,
and as few vnodes move between workers as an even layout allows.

A PLAN gives, for each fragment, a signed change for each worker, by names or by
ids. Put it in quotes. A FILE is YAML or JSON as RisingWave's risectl reads it:

  reschedule_revision: 7
  reschedule_plan:
    3:
      actor_count_diff: {1: -1, 2: 1}`,
		Example: `  metad reschedule 'wordcount/count:[w1:-2,w3:+2]'
  metad reschedule '3:[1:+1,2:-1]; 4:[1:1]' --dry-run
  metad reschedule --from plan.yaml --request-id deploy-42`,
		ValidArgsFunction: lc.daemon.completer(completePlan),
	}
	request := &metadv1.RescheduleRequest{}
	from := cmd.Flags().String("from", "", "read the plan from a `FILE`, or - for standard input")
	revision := cmd.Flags().Uint64("revision", 0, "refuse if a job in the plan has changed since revision `N`; overrides the file's")
	cmd.Flags().BoolVar(&request.ResolveNoShuffle, "resolve-no-shuffle", false, "let the plan name any fragment of a no_shuffle group, not only its root")
	dryRunFlag(cmd, &request.DryRun)

	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		err := readPlan(cmd, args, *from, request)
		if cmd.Flags().Changed("revision") {
			request.Revision = revision
		}
		return err
	}
	return lc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		request.RequestId = lc.daemon.requestID
		outcome, err := c.Scale.Reschedule(ctx, request)
		if err != nil {
			return err
		}
		lc.printMoves(ctx, c, outcome, "actor", "Rescheduled")
		return nil
	})
}

// readPlan puts the plan from the argument, or else from the file, into request.
func readPlan(cmd *cobra.Command, args []string, path string, request *metadv1.RescheduleRequest) error {
	switch {
	case len(args) > 1:
		return errors.WithHint(usagef("a plan is one argument, and here are %d", len(args)), "Put the whole plan in quotes.")
	case len(args) == 1 && typed(cmd, "from"):
		return usagef("give a PLAN or --from, not both")
	case len(args) == 1:
		request.PlanText = args[0]
		if planByUnits.MatchString(args[0]) {
			return errors.WithHint(usagef("the plan names parallel units, as risectl did before RisingWave 2.0, and metad has none"),
				"Give each worker's change in actors instead, as in '3:[1:-1,2:+1]'.")
		}
		_, err := scale.ParsePlan(args[0])
		return errors.Mark(err, errUsage)
	case path == "":
		return usagef("%s needs a PLAN or --from FILE", cmd.CommandPath())
	}
	file, err := readFile(cmd, path, specfile.Plan)
	if err != nil {
		return err
	}
	request.Plan, request.Revision = file.Plan, file.Revision
	return nil
}
