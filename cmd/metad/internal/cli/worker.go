package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (a *app) workerCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "worker",
		Short: "List, cordon, drain and remove workers",
		Long:  "List, cordon, drain and remove workers. A worker is given by its name or its id.",
		Example: `  metad worker list
  metad worker drain w2 && metad worker remove w2`,
	}, a.workerListCommand(), a.cordonCommand(), a.uncordonCommand(), a.drainCommand(), a.removeCommand())
}

func (a *app) workerListCommand() *cobra.Command {
	return a.calls(&cobra.Command{
		Use:     "list",
		Short:   "List the workers",
		Example: "  metad worker list",
		Args:    operands(),
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.ListWorkers(ctx)
		if err != nil {
			return err
		}
		a.print(list, func() { a.out.Workers(list.Workers) })
		return nil
	})
}

func (a *app) cordonCommand() *cobra.Command {
	return a.changesWorkers(&cobra.Command{
		Use:     "cordon NAME...",
		Short:   "Keep new actors off workers; those that they host stay",
		Example: "  metad worker cordon w1 w2",
	}, "Cordoned", func(ctx context.Context, c *client.Client, workers []string) (*metadv1.Outcome, error) {
		return c.Cluster.CordonWorkers(ctx, &metadv1.CordonWorkersRequest{Workers: workers, RequestId: a.requestID})
	})
}

func (a *app) uncordonCommand() *cobra.Command {
	return a.changesWorkers(&cobra.Command{
		Use:     "uncordon NAME...",
		Short:   "Undo a cordon, a drain or an avoidance",
		Example: "  metad worker uncordon w1",
	}, "Uncordoned", func(ctx context.Context, c *client.Client, workers []string) (*metadv1.Outcome, error) {
		return c.Cluster.UncordonWorkers(ctx, &metadv1.UncordonWorkersRequest{Workers: workers, RequestId: a.requestID})
	})
}

func (a *app) removeCommand() *cobra.Command {
	return a.changesWorkers(&cobra.Command{
		Use:     "remove NAME...",
		Short:   "Forget workers that host no actors, and dismiss their processes",
		Example: "  metad worker drain w2 && metad worker remove w2",
	}, "Removed", func(ctx context.Context, c *client.Client, workers []string) (*metadv1.Outcome, error) {
		return c.Cluster.RemoveWorkers(ctx, &metadv1.RemoveWorkersRequest{Workers: workers, RequestId: a.requestID})
	})
}

// changesWorkers makes cmd one that takes workers, changes them, and says that it is done.
func (a *app) changesWorkers(cmd *cobra.Command, done string, change func(context.Context, *client.Client, []string) (*metadv1.Outcome, error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = operands("NAME..."), a.completer(completeWorkers)
	return a.changes(cmd, func(ctx context.Context, c *client.Client, workers []string) error {
		outcome, err := change(ctx, c, workers)
		if err != nil {
			return err
		}
		a.printOutcome(ctx, c, outcome, done+" "+strings.Join(workers, ", "))
		return nil
	})
}
