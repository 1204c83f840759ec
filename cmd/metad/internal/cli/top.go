package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

// watchPeriod is the time between two frames of top --watch.
const watchPeriod = time.Second

func (cc clusterCommands) top() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top [JOB]",
		Short: "Show where the load is: by job and worker, or by fragment",
		Long: `Show where the load is. Without a job, it lists the jobs and the workers, the
busiest first. With one, it lists the job's fragments, and names the bottleneck
and any vnode that dominates. A dash is a figure that is unknown.`,
		Example: `  metad top
  metad top wordcount --watch
  metad top wordcount --actors
  metad top wordcount --vnodes -o json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return operands("JOB")(cmd, args)
		},
		ValidArgsFunction: cc.daemon.completer(completeJob),
	}
	watch := cmd.Flags().Bool("watch", false, "show it again every second, until Ctrl-C")
	actors := cmd.Flags().Bool("actors", false, "list a job's actors too, as JSON always does")
	vnodes := cmd.Flags().Bool("vnodes", false, "give a job's hottest vnodes too, or in JSON all of them")
	return cc.daemon.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) == 0 && (typed(cmd, "actors") || typed(cmd, "vnodes")) {
			return usagef("--actors and --vnodes need a JOB")
		}
		show := func() error { return cc.showClusterLoad(ctx, c, *watch) }
		if len(args) > 0 {
			request := &metadv1.GetJobLoadRequest{Job: args[0], Vnodes: *vnodes}
			show = func() error { return cc.showJobLoad(ctx, c, request, *actors, *watch) }
		}
		if !*watch {
			return show()
		}
		for cc.out.Err() == nil {
			if err := show(); err != nil {
				return unlessInterrupted(err)
			}
			select {
			case <-time.After(watchPeriod):
			case <-ctx.Done():
				return nil
			}
		}
		return nil
	})
}

func (cc clusterCommands) showClusterLoad(ctx context.Context, c *client.Client, watching bool) error {
	load, err := c.GetClusterLoad(ctx)
	if err != nil {
		return err
	}
	cc.print(load, func() {
		if watching {
			cc.out.NextFrame(time.Now())
		}
		cc.out.ClusterLoad(load)
	})
	return nil
}

func (cc clusterCommands) showJobLoad(ctx context.Context, c *client.Client, request *metadv1.GetJobLoadRequest, actors, watching bool) error {
	load, err := c.GetJobLoad(ctx, request)
	if err != nil {
		return err
	}
	cc.print(load, func() {
		names := workerNames(ctx, c)
		if watching {
			cc.out.NextFrame(time.Now())
		}
		cc.out.JobLoad(load, names)
		if actors {
			cc.out.ActorLoads(load, names)
		}
		if request.Vnodes {
			cc.out.HotVNodes(load, names)
		}
	})
	return nil
}
