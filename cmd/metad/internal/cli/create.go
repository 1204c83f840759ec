package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/specfile"
)

func (jc jobCommands) create() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create -f FILE",
		Short: "Create the jobs in a file",
		Long: `Create the jobs in YAML or JSON files, in order, and show each once it runs.
Nothing is sent unless all the files can be read. A job looks like this, and
needs only its name and its fragments:

  name: wordcount
  parallelism: adaptive      # or a number
  vnodes: 256
  placement: {zone: a}       # only workers with these labels
  deploy: all_at_once        # or phased, with max_concurrent: 2
  split_batch: 500
  checkpoint_interval: 1s
  fragments:                 # each may have a parallelism, or distribution: single
    - {name: read,  operator: files, source: true, config: {path: input}}
    - {name: words, operator: words}
    - {name: count, operator: count}
    - {name: write, operator: sink, config: {path: output}}
  edges:                     # hash, broadcast, simple or no_shuffle; from may be job/fragment
    - {from: read,  to: words, type: no_shuffle}
    - {from: words, to: count, type: hash}
    - {from: count, to: write, type: no_shuffle}`,
		Example: `  metad job create -f wordcount.yaml
  metad job create -f source.yaml -f readers.yaml
  metad job create -f copy.yaml --from before-v2
  echo '{name: demo, fragments: [{name: only}]}' | metad job create -f -`,
	}
	request := &metadv1.CreateJobRequest{}
	cmd.Flags().StringVar(&request.FromSavepoint, "from", "", "start from the state in the savepoint `NAME`, or NAME/JOB for one of its jobs")
	cmd.Flags().BoolVar(&request.AllowStateLoss, "allow-state-loss", false, "with --from, let some of that state be left behind")
	completeFlag(cmd, "from", jc.daemon.completer(completeSavepoint))
	dryRunFlag(cmd, &request.DryRun)
	return jc.sendsJobs(cmd, func(ctx context.Context, c *client.Client, spec *metadv1.JobSpec, requestID string) error {
		if cmd.Flags().Changed("from") && request.FromSavepoint == "" {
			return usagef("--from needs the name of a savepoint") // or an unset variable would start the job empty
		}
		request.Spec, request.RequestId = spec, requestID
		outcome, err := c.Jobs.CreateJob(ctx, request)
		if err != nil {
			return err
		}
		if outcome.DryRun {
			jc.printOutcome(ctx, c, outcome, "")
			return nil
		}
		if err := jc.showJob(ctx, c, spec.Name, false); err != nil {
			// To fail now would say that there is no job.
			jc.warnf("job %s was created, but cannot be shown: %v", spec.Name, err)
		}
		jc.diag.Remarks(outcome)
		return nil
	})
}

func (jc jobCommands) update() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update -f FILE",
		Short: "Change jobs to what a file says, and keep their state",
		Long: `Change the jobs in a file, which gives each whole, as for 'metad job create'.
Fragments are matched by name, and keep their state. A change of operators,
configs or edges restarts the dataflow from a fresh checkpoint.`,
		Example: `  metad job update -f wordcount.yaml --dry-run
  metad job update -f wordcount.yaml --allow-state-loss`,
	}
	request := &metadv1.UpdateJobRequest{}
	cmd.Flags().BoolVar(&request.AllowStateLoss, "allow-state-loss", false, "let fragments lose their state, by being removed or getting another operator")
	dryRunFlag(cmd, &request.DryRun)
	return jc.sendsJobs(cmd, func(ctx context.Context, c *client.Client, spec *metadv1.JobSpec, requestID string) error {
		request.Spec, request.RequestId = spec, requestID
		outcome, err := c.Jobs.UpdateJob(ctx, request)
		if err != nil {
			return err
		}
		switch {
		case jc.wantsJSON():
		case len(outcome.Jobs) == 0:
			jc.out.Linef("Job %s is already as the file says.", spec.Name)
			jc.diag.Remarks(outcome)
			return nil
		case outcome.DryRun:
			jc.out.Linef("The file would change %s.", jobNames(outcome))
		}
		jc.printOutcome(ctx, c, outcome, "Updated "+spec.Name)
		return nil
	})
}

// sendsJobs makes cmd one that reads all its job files, then sends their jobs in
// order until one fails. Each has a request id of its own, made from the
// command's, so that the command as a whole is safe to repeat.
func (jc jobCommands) sendsJobs(cmd *cobra.Command, send func(context.Context, *client.Client, *metadv1.JobSpec, string) error) *cobra.Command {
	paths := cmd.Flags().StringArrayP("file", "f", nil, "a job `FILE`, or - for standard input; may be repeated")
	require(cmd, "file")
	cmd.Args = operands()
	var specs []*metadv1.JobSpec
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		specs, err = readJobs(cmd, *paths)
		return err
	}
	return jc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		for i, spec := range specs {
			requestID := jc.daemon.requestID
			if i > 0 {
				requestID = fmt.Sprintf("%s.%d", requestID, i)
			}
			if i > 0 && !jc.wantsJSON() {
				jc.out.Linef("")
			}
			if err := send(ctx, c, spec, requestID); err != nil {
				return failedAt(err, specs, i)
			}
		}
		return nil
	})
}

// readJobs returns the jobs of all the files, in order.
func readJobs(cmd *cobra.Command, paths []string) (all []*metadv1.JobSpec, err error) {
	for i, path := range paths {
		if path == "-" && slices.Contains(paths[:i], path) {
			return nil, usagef("standard input can be read only once")
		}
		specs, err := readFile(cmd, path, specfile.Jobs)
		if err != nil {
			return nil, err
		}
		all = append(all, specs...)
	}
	return all, nil
}

// failedAt says how far a command with several jobs got.
func failedAt(err error, specs []*metadv1.JobSpec, i int) error {
	if len(specs) > 1 {
		err = errors.Wrapf(err, "job %s (%d of %d)", specs[i].Name, i+1, len(specs))
	}
	if i > 0 {
		err = errors.WithHintf(err, "The jobs up to %s went through. Those after %s were not sent.", specs[i-1].Name, specs[i].Name)
	} else if len(specs) > 1 {
		err = errors.WithHint(err, "The other jobs were not sent.")
	}
	return err
}
