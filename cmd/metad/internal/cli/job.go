package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

// jobCommands are metad job and those below it.
type jobCommands struct {
	*console
	daemon *remote
}

func (jc jobCommands) command() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "job",
		Short: "Create, inspect, scale and end jobs",
		Long:  "Create, inspect, scale and end jobs. A job is given by its name or its id.",
		Example: `  metad job create -f wordcount.yaml
  metad job scale wordcount --parallelism 6
  metad job wait wordcount`,
	},
		jc.create(), jc.update(), jc.apply(), jc.export(),
		jc.list(), jc.show(), jc.checkpoints(), jc.wait(), jc.scale(),
		jc.drop(), jc.suspend(), jc.resume(), jc.restart(), jc.rollback(),
	)
}

func (jc jobCommands) list() *cobra.Command {
	return jc.daemon.calls(&cobra.Command{
		Use:     "list",
		Short:   "List the jobs",
		Example: "  metad job list",
		Args:    operands(),
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.ListJobs(ctx)
		if err != nil {
			return err
		}
		jc.printSummary(list, func() { jc.out.Jobs(list.Jobs, time.Now()) })
		return nil
	})
}

func (jc jobCommands) show() *cobra.Command {
	cmd := jc.takesJob(&cobra.Command{
		Use:   "show JOB",
		Short: "Show a job: its state, fragments and sources, and what holds it up",
		Example: `  metad job show wordcount
  metad job show wordcount --actors`,
	})
	actors := cmd.Flags().Bool("actors", false, "list every actor too, as JSON always does")
	return jc.daemon.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		return jc.showJob(ctx, c, args[0], *actors)
	})
}

func (jc jobCommands) showJob(ctx context.Context, c *client.Client, nameOrID string, actors bool) error {
	job, err := c.GetJob(ctx, nameOrID)
	if err != nil {
		return err
	}
	jc.print(job, func() {
		names := workerNames(ctx, c)
		jc.out.Job(job, names, time.Now())
		if actors {
			jc.out.Actors(job, names)
		}
	})
	return nil
}

func (jc jobCommands) takesJob(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = operands("JOB"), jc.daemon.completer(completeJob)
	return cmd
}

func (jc jobCommands) checkpoints() *cobra.Command {
	return jc.daemon.calls(jc.takesJob(&cobra.Command{
		Use:     "checkpoints JOB",
		Short:   "List a job's recent checkpoints: their time, size and slowest worker",
		Long:    "List a job's last 60 checkpoints, newest first. The leader keeps them in memory,\nso a new one starts with none.",
		Example: "  metad job checkpoints wordcount",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		list, err := c.Load.ListCheckpoints(ctx, &metadv1.ListCheckpointsRequest{Job: args[0]})
		if err != nil {
			return err
		}
		jc.print(list, func() { jc.out.Checkpoints(list.Checkpoints, workerNames(ctx, c)) })
		return nil
	})
}
