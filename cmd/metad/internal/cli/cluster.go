package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

// clusterCommands read a running cluster: they show it, or back it up.
type clusterCommands struct {
	*console
	daemon *remote
}

func (cc clusterCommands) status() *cobra.Command {
	return cc.daemon.calls(&cobra.Command{
		Use:   "status",
		Short: "Show the leader, the cluster's size, and what needs attention",
		Example: `  metad status
  metad status --addr meta1:5690,meta2:5690 -o json`,
		Args: operands(),
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		status, err := c.Cluster.GetStatus(ctx, &metadv1.GetStatusRequest{})
		if err != nil {
			return err
		}
		cc.print(status, func() { cc.out.Status(status) })
		return nil
	})
}

func (cc clusterCommands) slots() *cobra.Command {
	return cc.daemon.calls(&cobra.Command{
		Use:     "slots",
		Short:   "List the slots of the active workers",
		Long:    "List the slots of the active workers. A slot is a place for one actor of each fragment.",
		Example: "  metad slots",
		Args:    operands(),
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.ListSlots(ctx)
		if err != nil {
			return err
		}
		cc.print(list, func() { cc.out.Slots(list.Slots, workerNames(ctx, c)) })
		return nil
	})
}

func (cc clusterCommands) events() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what happened and why, oldest first",
		Example: `  metad events
  metad events --job wordcount --kind recovery
  metad events --follow -o json`,
		Args: operands(),
	}
	flags, request := cmd.Flags(), &metadv1.ListEventsRequest{}
	flags.BoolVar(&request.Follow, "follow", false, "keep printing events as they happen, until Ctrl-C")
	flags.Uint64Var(&request.After, "after", 0, "only events with a sequence number above `N`")
	flags.StringSliceVar(&request.Job, "job", nil, "only the events of the job with this `NAME`; may be repeated")
	flags.StringSliceVar(&request.Worker, "worker", nil, "only the events of the worker with this `NAME`; may be repeated, and adds to --job")
	flags.StringSliceVar(&request.Kind, "kind", nil, "only events of this `KIND`, such as recovery; may be repeated")
	return cc.daemon.calls(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		for event, err := range c.SelectEvents(ctx, request) {
			if err != nil {
				return unlessInterrupted(err)
			}
			if cc.print(event, func() { cc.out.Event(event) }); cc.out.Err() != nil {
				break
			}
		}
		return nil
	})
}
