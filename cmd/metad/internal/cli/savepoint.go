package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
)

// savepointCommands are metad savepoint and those below it.
type savepointCommands struct {
	*console
	daemon *remote
}

func (sc savepointCommands) command() *cobra.Command {
	return parent(&cobra.Command{
		Use:   "savepoint",
		Short: "Keep named checkpoints, to roll back to or to start new jobs from",
		Long: `A savepoint is a named checkpoint of a job and those joined to it. It copies no
state: engines keep that until the savepoint is deleted, even if the job is dropped.`,
		Example: `  metad savepoint create wordcount before-v2
  metad job rollback wordcount --to before-v2
  metad job create -f copy.yaml --from before-v2`,
	}, sc.create(), sc.list(), sc.show(), sc.delete())
}

func (sc savepointCommands) create() *cobra.Command {
	return sc.daemon.changes(&cobra.Command{
		Use:   "create JOB NAME",
		Short: "Take a savepoint of a job, and those joined to it",
		Long: `Take a savepoint of a job, and those joined to it. Running jobs take one
checkpoint, and go on. Others are saved as they stand.`,
		Example:           "  metad savepoint create wordcount before-v2",
		Args:              operands("JOB", "NAME"),
		ValidArgsFunction: sc.daemon.completer(completeJob),
	}, func(ctx context.Context, c *client.Client, args []string) error {
		outcome, err := c.Savepoints.CreateSavepoint(ctx, &metadv1.CreateSavepointRequest{Job: args[0], Name: args[1], RequestId: sc.daemon.requestID})
		if err == nil {
			sc.printOutcome(ctx, c, outcome, "Saved "+jobNames(outcome)+" as savepoint "+args[1])
		}
		return err
	})
}

func (sc savepointCommands) list() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the savepoints, with their age and the size of their state",
		Example: "  metad savepoint list\n  metad savepoint list --job wordcount",
		Args:    operands(),
	}
	job := cmd.Flags().String("job", "", "only those that have this `JOB`")
	completeFlag(cmd, "job", sc.daemon.completer(completeJob))
	return sc.daemon.calls(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		list, err := c.ListSavepoints(ctx, *job)
		if err != nil {
			return err
		}
		sc.printSummary(list, func() { sc.out.Savepoints(list.Savepoints, time.Now()) })
		return nil
	})
}

func (sc savepointCommands) show() *cobra.Command {
	return sc.daemon.calls(sc.takesSavepoint(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show a savepoint and its fragments",
		Example: "  metad savepoint show before-v2",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		savepoint, err := c.Savepoints.GetSavepoint(ctx, &metadv1.GetSavepointRequest{Name: args[0]})
		if err == nil {
			sc.print(savepoint, func() { sc.out.Savepoint(savepoint, time.Now()) })
		}
		return err
	})
}

func (sc savepointCommands) delete() *cobra.Command {
	return sc.daemon.changes(sc.takesSavepoint(&cobra.Command{
		Use:     "delete NAME",
		Short:   "Delete a savepoint, and the state that only it needs",
		Example: "  metad savepoint delete before-v2",
	}), func(ctx context.Context, c *client.Client, args []string) error {
		outcome, err := c.Savepoints.DeleteSavepoint(ctx, &metadv1.DeleteSavepointRequest{Name: args[0], RequestId: sc.daemon.requestID})
		if err == nil {
			sc.printOutcome(ctx, c, outcome, "Deleted savepoint "+args[0])
		}
		return err
	})
}

func (sc savepointCommands) takesSavepoint(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = operands("NAME"), sc.daemon.completer(completeSavepoint)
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
