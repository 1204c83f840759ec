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

func (a *app) topCommand() *cobra.Command {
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
		ValidArgsFunction: a.completer(completeJob),
	}
	watch := cmd.Flags().Bool("watch", false, "show it again every second, until Ctrl-C")
	actors := cmd.Flags().Bool("actors", false, "list a job's actors too, as JSON always does")
	vnodes := cmd.Flags().Bool("vnodes", false, "give a job's hottest vnodes too, or in JSON all of them")
	return a.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) == 0 && (a.typed(cmd, "actors") || a.typed(cmd, "vnodes")) {
			return usagef("--actors and --vnodes need a JOB")
		}
		show := func() error { return a.showClusterLoad(ctx, c, *watch) }
		if len(args) > 0 {
			request := &metadv1.GetJobLoadRequest{Job: args[0], Vnodes: *vnodes}
			show = func() error { return a.showJobLoad(ctx, c, request, *actors, *watch) }
		}
		if !*watch {
			return show()
		}
		for a.out.Err() == nil {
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

func (a *app) showClusterLoad(ctx context.Context, c *client.Client, watching bool) error {
	load, err := c.GetClusterLoad(ctx)
	if err != nil {
		return err
	}
	a.print(load, func() {
		if watching {
			a.out.NextFrame(time.Now())
		}
		a.out.ClusterLoad(load)
	})
	return nil
}

func (a *app) showJobLoad(ctx context.Context, c *client.Client, request *metadv1.GetJobLoadRequest, actors, watching bool) error {
	load, err := c.GetJobLoad(ctx, request)
	if err != nil {
		return err
	}
	a.print(load, func() {
		names := workerNames(ctx, c)
		if watching {
			a.out.NextFrame(time.Now())
		}
		a.out.JobLoad(load, names)
		if actors {
			a.out.ActorLoads(load, names)
		}
		if request.Vnodes {
			a.out.HotVNodes(load, names)
		}
	})
	return nil
}

func (a *app) checkpointsCommand() *cobra.Command {
	return a.calls(a.takesJob(&cobra.Command{
		Use:     "checkpoints JOB",
		Short:   "List a job's recent checkpoints: their time, size and slowest worker",
		Long:    "List a job's last 60 checkpoints, newest first. The leader keeps them in memory,\nso a new one starts with none.",
		Example: "  metad job checkpoints wordcount",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		list, err := c.Load.ListCheckpoints(ctx, &metadv1.ListCheckpointsRequest{Job: args[0]})
		if err != nil {
			return err
		}
		a.print(list, func() { a.out.Checkpoints(list.Checkpoints, workerNames(ctx, c)) })
		return nil
	})
}
