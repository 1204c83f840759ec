package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
)

func (a *app) jobCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "job",
		Short: "Create, inspect, scale and end jobs",
		Long:  "Create, inspect, scale and end jobs. A job is given by its name or its id.",
		Example: `  metad job create -f wordcount.yaml
  metad job scale wordcount --parallelism 6
  metad job wait wordcount`,
	},
		a.createCommand(), a.updateCommand(), a.applyCommand(), a.exportCommand(),
		a.jobListCommand(), a.showCommand(), a.checkpointsCommand(), a.waitCommand(), a.scaleCommand(),
		a.dropCommand(), a.suspendCommand(), a.resumeCommand(), a.restartCommand(), a.rollbackCommand(),
	)
}

func (a *app) jobListCommand() *cobra.Command {
	return a.calls(&cobra.Command{
		Use:     "list",
		Short:   "List the jobs",
		Example: "  metad job list",
		Args:    operands(),
	}, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.ListJobs(ctx)
		if err != nil {
			return err
		}
		if a.wantsJSON() {
			a.out.SummaryJSON(list)
		} else {
			a.out.Jobs(list.Jobs, time.Now())
		}
		return nil
	})
}

func (a *app) showCommand() *cobra.Command {
	cmd := a.takesJob(&cobra.Command{
		Use:   "show JOB",
		Short: "Show a job: its state, fragments and sources, and what holds it up",
		Example: `  metad job show wordcount
  metad job show wordcount --actors`,
	})
	actors := cmd.Flags().Bool("actors", false, "list every actor too, as JSON always does")
	return a.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		return a.showJob(ctx, c, args[0], *actors)
	})
}

func (a *app) showJob(ctx context.Context, c *client.Client, nameOrID string, actors bool) error {
	job, err := c.GetJob(ctx, nameOrID)
	if err != nil {
		return err
	}
	a.print(job, func() {
		names := workerNames(ctx, c)
		a.out.Job(job, names, time.Now())
		if actors {
			a.out.Actors(job, names)
		}
	})
	return nil
}

func (a *app) takesJob(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = operands("JOB"), a.completer(completeJob)
	return cmd
}
