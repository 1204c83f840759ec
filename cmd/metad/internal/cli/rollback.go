package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (jc jobCommands) rollback() *cobra.Command {
	cmd := jc.takesJob(&cobra.Command{
		Use:   "rollback JOB --to NAME",
		Short: "Take a job, and those joined to it, back to a savepoint",
		Long: `Take a job, and those joined to it, back to a savepoint: definitions, state,
splits and cursors, all or nothing. It prints what it will change, and then does
it. Output that was published after the savepoint stays, and is made again.`,
		Example: `  metad job rollback wordcount --to before-v2 --dry-run
  metad job rollback wordcount --to before-v2`,
	})
	request := &metadv1.RollbackJobRequest{}
	cmd.Flags().StringVar(&request.Savepoint, "to", "", "the savepoint's `NAME`")
	cmd.Flags().BoolVar(&request.Force, "force", false, "do not wait for a barrier that hangs; the last checkpoint's output may be left unpublished")
	dryRunFlag(cmd, &request.DryRun)
	require(cmd, "to")
	completeFlag(cmd, "to", jc.daemon.completer(completeSavepointFlag))
	return jc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		request.Job, request.RequestId = args[0], jc.daemon.requestID
		announced := !request.DryRun && !jc.wantsJSON() && jc.announceRollback(ctx, c, request)
		outcome, err := c.Savepoints.RollbackJob(ctx, request)
		if err != nil {
			return err
		}
		if announced {
			outcome.Notes = nil
		}
		jc.printOutcome(ctx, c, outcome, "Rolled "+jobNames(outcome)+" back to savepoint "+request.Savepoint)
		return nil
	})
}

// announceRollback prints what a rollback will change, and reports whether it could. A refusal is left to
// the request itself, which may be the retry of one that has gone through.
func (jc jobCommands) announceRollback(ctx context.Context, c *client.Client, r *metadv1.RollbackJobRequest) bool {
	plan, err := c.Savepoints.RollbackJob(ctx, &metadv1.RollbackJobRequest{Job: r.Job, Savepoint: r.Savepoint, DryRun: true})
	if err == nil {
		jc.diag.Remarks(plan)
	}
	return err == nil
}
