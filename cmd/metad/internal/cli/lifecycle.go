package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (jc jobCommands) drop() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drop JOB",
		Short: "End a job at a checkpoint, and forget it and its state",
		Example: `  metad job drop wordcount
  metad job drop wordcount --force`,
	}
	force := cmd.Flags().Bool("force", false, "take no checkpoint first; output may be left unpublished")
	return jc.changesJob(cmd, "Dropped", func(ctx context.Context, c *client.Client, job string) (*metadv1.Outcome, error) {
		return c.Jobs.DropJob(ctx, &metadv1.DropJobRequest{Job: job, Force: *force, RequestId: jc.daemon.requestID})
	})
}

func (jc jobCommands) suspend() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend JOB",
		Short: "Stop a job, and those joined to it, at a checkpoint",
		Example: `  metad job suspend wordcount
  metad job suspend wordcount --force`,
	}
	force := cmd.Flags().Bool("force", false, "take no checkpoint first; output may stay unpublished until it is resumed")
	return jc.changesJob(cmd, "Suspended", func(ctx context.Context, c *client.Client, job string) (*metadv1.Outcome, error) {
		return c.Jobs.SuspendJob(ctx, &metadv1.SuspendJobRequest{Job: job, Force: *force, RequestId: jc.daemon.requestID})
	})
}

func (jc jobCommands) resume() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume (JOB | --all)",
		Short: "Run a suspended job, and those joined to it, from where it stopped",
		Example: `  metad job resume wordcount
  metad job resume --all`,
	}
	all := cmd.Flags().Bool("all", false, "resume every suspended job, as after a restore")
	jc.changesJob(cmd, "Resumed", func(ctx context.Context, c *client.Client, job string) (*metadv1.Outcome, error) {
		if *all {
			return c.Jobs.ResumeAllJobs(ctx, &metadv1.ResumeAllJobsRequest{RequestId: jc.daemon.requestID})
		}
		return c.Jobs.ResumeJob(ctx, &metadv1.ResumeJobRequest{Job: job, RequestId: jc.daemon.requestID})
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all {
			return operands()(cmd, args)
		}
		return operands("JOB")(cmd, args)
	}
	return cmd
}

func (jc jobCommands) restart() *cobra.Command {
	return jc.changesJob(&cobra.Command{
		Use:     "restart JOB",
		Short:   "Rebuild a job, and those joined to it, from the last checkpoint",
		Example: "  metad job restart wordcount",
	}, "Restarted", func(ctx context.Context, c *client.Client, job string) (*metadv1.Outcome, error) {
		return c.Jobs.RestartJob(ctx, &metadv1.RestartJobRequest{Job: job, RequestId: jc.daemon.requestID})
	})
}

// changesJob makes cmd one that takes a job, changes it, and names all the jobs that it acted on.
func (jc jobCommands) changesJob(cmd *cobra.Command, done string, change func(context.Context, *client.Client, string) (*metadv1.Outcome, error)) *cobra.Command {
	return jc.daemon.changes(jc.takesJob(cmd), func(ctx context.Context, c *client.Client, args []string) error {
		job := strings.Join(args, "") // resume --all has none
		outcome, err := change(ctx, c, job)
		if err != nil {
			return err
		}
		jc.print(outcome, func() { jc.out.Linef("%s %s.", done, cmp.Or(jobNames(outcome), job, "nothing")) })
		jc.diag.Remarks(outcome)
		return nil
	})
}

func jobNames(o *metadv1.Outcome) string {
	var names []string
	for _, job := range o.Jobs {
		names = append(names, job.Name)
	}
	return strings.Join(names, ", ")
}
