package cli

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/specfile"
)

func (jc jobCommands) apply() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply -f FILE|FOLDER...",
		Short: "Make the cluster match some job files",
		Long: `Create and update jobs until they are as the files say, in the order of their
edges, and print how each differs. All are checked before any is changed. A
folder stands for the .yaml, .yml and .json files in it and below it.

A parallelism that a file leaves out stays as it is, so a reschedule or an
autoscaled size is kept. Run twice, the command does nothing the second time.`,
		Example: `  metad job apply -f jobs/ --dry-run
  metad job apply -f jobs/ --set billing --prune`,
	}
	request := &metadv1.ApplyJobsRequest{}
	paths := cmd.Flags().StringArrayP("file", "f", nil, "a job `FILE`, a folder of them, or - for standard input; may be repeated")
	require(cmd, "file")
	cmd.Flags().StringVar(&request.Set, "set", "", "mark the jobs that this creates with `NAME`, for a later --prune")
	cmd.Flags().BoolVar(&request.Prune, "prune", false, "drop the jobs of the --set that no file has")
	cmd.Flags().BoolVar(&request.AllowStateLoss, "allow-state-loss", false, "let an update lose a fragment's state")
	dryRunFlag(cmd, &request.DryRun)
	cmd.Args = cobra.ArbitraryArgs // what a shell makes of -f jobs/*.yaml
	cmd.PreRunE = func(cmd *cobra.Command, more []string) error {
		if request.Prune && request.Set == "" {
			return errors.WithHint(usagef("--prune needs --set"), "It drops only jobs that an earlier apply with the same --set created.")
		}
		files, err := jobFilesIn(slices.Concat(*paths, more))
		if err == nil {
			request.Specs, err = readJobs(cmd, files)
		}
		return err
	}
	return jc.daemon.changes(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		request.RequestId = jc.daemon.requestID
		outcome, err := c.Jobs.ApplyJobs(ctx, request)
		if err != nil {
			return err
		}
		jc.print(outcome, func() { jc.out.Differences(outcome) })
		jc.diag.Remarks(outcome)
		return nil
	})
}

// jobFilesIn replaces each folder with the job files under it.
func jobFilesIn(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
			files = append(files, path) // reading it says what is wrong
			continue
		}
		before := len(files)
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			// Hidden names are editors' leftovers, Git's own files, and the second copy in a mounted ConfigMap.
			hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
			switch {
			case hidden && entry.IsDir():
				return fs.SkipDir
			case err == nil && !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
				files = append(files, filepath.Join(path, name))
			}
			return err
		})
		if err != nil {
			return nil, errors.Wrapf(err, "%s", path)
		}
		if len(files) == before {
			return nil, errors.Newf("%s has no .yaml, .yml or .json file", path)
		}
	}
	return files, nil
}

func (jc jobCommands) export() *cobra.Command {
	return jc.daemon.calls(&cobra.Command{
		Use:   "export JOB...",
		Short: "Print jobs as a file that applies as no change",
		Long: `Print jobs as a job file, with their configs. It needs an admin's token, since
a config may hold secrets.`,
		Example:           "  metad job export wordcount > wordcount.yaml",
		Args:              operands("JOB..."),
		ValidArgsFunction: jc.daemon.completer(completeJob),
	}, func(ctx context.Context, c *client.Client, args []string) error {
		var specs []*metadv1.JobSpec
		for _, job := range args {
			spec, err := c.Jobs.ExportJob(ctx, &metadv1.ExportJobRequest{Job: job})
			if err != nil {
				return err
			}
			specs = append(specs, spec)
		}
		write := specfile.Write
		if jc.wantsJSON() {
			write = specfile.WriteJSON
		}
		file, err := write(specs...)
		jc.out.File(file)
		return err
	})
}
