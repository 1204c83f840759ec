package cli

import (
	"context"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/internal/render"
)

var jobStates = []string{"creating", "running", "recovering", "suspended", "finished"}

func (jc jobCommands) wait() *cobra.Command {
	cmd := jc.takesJob(&cobra.Command{
		Use:   "wait JOB",
		Short: "Wait until a job has finished, or is in another state",
		Long:  "Wait until a job is in a state. By default that is finished: its sources have\nended, and all its output is published.",
		Example: `  metad job wait wordcount
  metad job wait wordcount --state running --timeout 30s`,
	})
	state := cmd.Flags().String("state", "finished", "the `STATE` to wait for: "+strings.Join(jobStates, ", "))
	completeChoices(cmd, "state", jobStates...)
	var timeout time.Duration
	durationFlag(cmd, &timeout, "timeout", 0, "how long to wait; no limit by default")

	return jc.daemon.calls(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		const prefix = "JOB_STATE_"
		want := metadv1.JobState_value[prefix+strings.TrimPrefix(strings.ToUpper(*state), prefix)]
		if want == 0 {
			return usagef("--state must be one of %s, not %q", strings.Join(jobStates, ", "), *state)
		}
		job, err := jc.awaitJob(ctx, c, args[0], metadv1.JobState(want), timeout)
		if err != nil {
			return err
		}
		jc.printSummary(job, func() { jc.out.Linef("Job %s is %s.", job.Name, render.State(job.State)) })
		return nil
	})
}

func (jc jobCommands) awaitJob(ctx context.Context, c *client.Client, name string, want metadv1.JobState, timeout time.Duration) (*metadv1.Job, error) {
	ctx, cancel := withTimeout(ctx, timeout)
	defer cancel()
	defer jc.diag.EndProgress()
	var last *metadv1.Job
	job, err := c.WaitJob(ctx, name, want, func(j *metadv1.Job) {
		if last = j; jc.diag.IsTerminal() {
			jc.diag.JobProgress(j)
		}
	})
	if !errors.Is(err, context.DeadlineExceeded) {
		return job, err
	}
	if last == nil {
		return nil, errors.WithHint(errors.Wrapf(err, "timed out after %s with no answer", timeout), "Check the daemon with 'metad status'.")
	}
	state := render.State(last.State)
	if last.LastError != "" && !last.LastErrorPast {
		state += " (" + last.LastError + ")"
	}
	return nil, errors.WithHintf(errors.Newf("timed out after %s: job %s is %s, not %s", timeout, last.Name, state, render.State(want)),
		"See how far it is with 'metad job show %s', or give a longer --timeout.", last.Name)
}
