package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

// workerCommands are metad worker and those below it.
type workerCommands struct {
	*console
	daemon *remote
}

func (wc workerCommands) command() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "worker",
		Short: "List, cordon, drain and remove workers",
		Long:  "List, cordon, drain and remove workers. A worker is given by its name or its id.",
		Example: `  metad worker list
  metad worker drain w2 && metad worker remove w2`,
	}, wc.list(), wc.cordon(), wc.uncordon(), wc.drain(), wc.remove())
}

func (wc workerCommands) list() *cobra.Command {
	return wc.daemon.calls(&cobra.Command{
		Use:     "list",
		Short:   "List the workers",
		Example: "  metad worker list",
		Args:    operands(),
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.ListWorkers(ctx)
		if err != nil {
			return err
		}
		wc.print(list, func() { wc.out.Workers(list.Workers) })
		return nil
	})
}

func (wc workerCommands) cordon() *cobra.Command {
	return wc.changesWorkers(&cobra.Command{
		Use:     "cordon NAME...",
		Short:   "Keep new actors off workers; those that they host stay",
		Example: "  metad worker cordon w1 w2",
	}, "Cordoned", func(ctx context.Context, c *client.Client, workers []string) (*metadv1.Outcome, error) {
		return c.Cluster.CordonWorkers(ctx, &metadv1.CordonWorkersRequest{Workers: workers, RequestId: wc.daemon.requestID})
	})
}

func (wc workerCommands) uncordon() *cobra.Command {
	return wc.changesWorkers(&cobra.Command{
		Use:     "uncordon NAME...",
		Short:   "Undo a cordon, a drain or an avoidance",
		Example: "  metad worker uncordon w1",
	}, "Uncordoned", func(ctx context.Context, c *client.Client, workers []string) (*metadv1.Outcome, error) {
		return c.Cluster.UncordonWorkers(ctx, &metadv1.UncordonWorkersRequest{Workers: workers, RequestId: wc.daemon.requestID})
	})
}

func (wc workerCommands) remove() *cobra.Command {
	return wc.changesWorkers(&cobra.Command{
		Use:     "remove NAME...",
		Short:   "Forget workers that host no actors, and dismiss their processes",
		Example: "  metad worker drain w2 && metad worker remove w2",
	}, "Removed", func(ctx context.Context, c *client.Client, workers []string) (*metadv1.Outcome, error) {
		return c.Cluster.RemoveWorkers(ctx, &metadv1.RemoveWorkersRequest{Workers: workers, RequestId: wc.daemon.requestID})
	})
}

// changesWorkers makes cmd one that takes workers, changes them, and says that it is done.
func (wc workerCommands) changesWorkers(cmd *cobra.Command, done string, change func(context.Context, *client.Client, []string) (*metadv1.Outcome, error)) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = operands("NAME..."), wc.daemon.completer(completeWorkers)
	return wc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, workers []string) error {
		outcome, err := change(ctx, c, workers)
		if err != nil {
			return err
		}
		wc.printOutcome(ctx, c, outcome, done+" "+strings.Join(workers, ", "))
		return nil
	})
}
