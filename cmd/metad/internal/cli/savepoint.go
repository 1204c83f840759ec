package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

func (a *app) savepointCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "savepoint",
		Short: "Keep named checkpoints, to roll back to or to start new jobs from",
		Long: `A savepoint is a named checkpoint of a job and those joined to it. It copies no
state: engines keep that until the savepoint is deleted, even if the job is dropped.`,
		Example: `  metad savepoint create wordcount before-v2
  metad job rollback wordcount --to before-v2
  metad job create -f copy.yaml --from before-v2`,
	}, a.savepointCreateCommand(), a.savepointListCommand(), a.savepointShowCommand(), a.savepointDeleteCommand())
}

func (a *app) savepointCreateCommand() *cobra.Command {
	return a.changes(&cobra.Command{
		Use:   "create JOB NAME",
		Short: "Take a savepoint of a job, and those joined to it",
		Long: `Take a savepoint of a job, and those joined to it. Running jobs take one
checkpoint, and go on. Others are saved as they stand.`,
		Example:           "  metad savepoint create wordcount before-v2",
		Args:              operands("JOB", "NAME"),
		ValidArgsFunction: a.completer(completeJob),
	}, func(ctx context.Context, c *client.Client, args []string) error {
		outcome, err := c.Savepoints.CreateSavepoint(ctx, &metadv1.CreateSavepointRequest{Job: args[0], Name: args[1], RequestId: a.requestID})
		if err == nil {
			a.printOutcome(ctx, c, outcome, "Saved "+jobNames(outcome)+" as savepoint "+args[1])
		}
		return err
	})
}

func (a *app) savepointListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the savepoints, with their age and the size of their state",
		Example: "  metad savepoint list\n  metad savepoint list --job wordcount",
		Args:    operands(),
	}
	job := cmd.Flags().String("job", "", "only those that have this `JOB`")
	completeFlag(cmd, "job", a.completer(completeJob))
	return a.calls(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.ListSavepoints(ctx, *job)
		if err != nil {
			return err
		}
		if a.wantsJSON() {
			a.out.SummaryJSON(list)
		} else {
			a.out.Savepoints(list.Savepoints, time.Now())
		}
		return nil
	})
}

func (a *app) savepointShowCommand() *cobra.Command {
	return a.calls(a.takesSavepoint(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show a savepoint and its fragments",
		Example: "  metad savepoint show before-v2",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		savepoint, err := c.Savepoints.GetSavepoint(ctx, &metadv1.GetSavepointRequest{Name: args[0]})
		if err == nil {
			a.print(savepoint, func() { a.out.Savepoint(savepoint, time.Now()) })
		}
		return err
	})
}

func (a *app) savepointDeleteCommand() *cobra.Command {
	return a.changes(a.takesSavepoint(&cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a savepoint, and the state that only it needs",
		Example: "  metad savepoint delete before-v2",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		outcome, err := c.Savepoints.DeleteSavepoint(ctx, &metadv1.DeleteSavepointRequest{Name: args[0], RequestId: a.requestID})
		if err == nil {
			a.printOutcome(ctx, c, outcome, "Deleted savepoint "+args[0])
		}
		return err
	})
}

func (a *app) rollbackCommand() *cobra.Command {
	cmd := a.takesJob(&cobra.Command{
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
	completeFlag(cmd, "to", a.completer(completeSavepointFlag))
	return a.changes(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		request.Job, request.RequestId = args[0], a.requestID
		announced := !request.DryRun && !a.wantsJSON() && a.announceRollback(ctx, c, request)
		outcome, err := c.Savepoints.RollbackJob(ctx, request)
		if err != nil {
			return err
		}
		if announced {
			outcome.Notes = nil
		}
		a.printOutcome(ctx, c, outcome, "Rolled "+jobNames(outcome)+" back to savepoint "+request.Savepoint)
		return nil
	})
}

// announceRollback prints what a rollback will change, and reports whether it could. A refusal is left to
// the request itself, which may be the retry of one that has gone through.
func (a *app) announceRollback(ctx context.Context, c *client.Client, r *metadv1.RollbackJobRequest) bool {
	plan, err := c.Savepoints.RollbackJob(ctx, &metadv1.RollbackJobRequest{Job: r.Job, Savepoint: r.Savepoint, DryRun: true})
	if err == nil {
		a.diag.Remarks(plan)
	}
	return err == nil
}

func (a *app) takesSavepoint(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = operands("NAME"), a.completer(completeSavepoint)
	return cmd
}

func completeSavepoint(ctx context.Context, c *client.Client, args []string, start string) []string {
	if len(args) > 0 {
		return nil
	}
	return completeSavepointFlag(ctx, c, nil, start)
}

// completeSavepointFlag offers the savepoints of the job on the command line, or all if there is none.
func completeSavepointFlag(ctx context.Context, c *client.Client, args []string, _ string) (names []string) {
	job := ""
	if len(args) > 0 {
		job = args[0]
	}
	list, _ := c.ListSavepoints(ctx, job)
	for _, s := range list.GetSavepoints() {
		names = append(names, s.Name)
	}
	return names
}
