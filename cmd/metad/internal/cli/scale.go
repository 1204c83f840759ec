package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
)

func (jc jobCommands) scale() *cobra.Command {
	cmd := jc.takesJob(&cobra.Command{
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
	completeChoices(cmd, "parallelism", "adaptive", "load")
	completeFlag(cmd, "fragment", jc.daemon.completer(completeFragmentOfJob))

	return jc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		request.Job, request.RequestId, request.Parallelism = args[0], jc.daemon.requestID, strings.ToLower(request.Parallelism)
		request.Fragment = strings.TrimPrefix(request.Fragment, request.Job+"/") // as other commands name it
		if policy, err := catalog.ParsePolicy(request.Parallelism); err != nil || policy == catalog.Unset {
			return usagef("--parallelism must be adaptive, load or a number from 1 to %d, not %q", vnode.MaxCount, request.Parallelism)
		}
		outcome, err := c.Scale.ScaleJob(ctx, request)
		if err != nil {
			return err
		}
		jc.printMoves(ctx, c, outcome, "actor", "Scaled")
		return nil
	})
}
