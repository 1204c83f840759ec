package cli

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/meta"
)

func (a *app) backupCommand() *cobra.Command {
	return a.calls(&cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running cluster's records to a file",
		Long: `Save a running cluster's records to a file, as of one moment. The file does not hold
the engine's state: engines keep that, as of the same moment, until the next backup.`,
		Example:           "  metad backup cluster.backup",
		Args:              operands("FILE"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}, func(ctx context.Context, c *client.Client, args []string) error {
		if args[0] == "-" || args[0] == "" {
			return usagef("FILE must be a path: a backup counts only once it is known to be on disk")
		}
		b, err := meta.Backup(ctx, c, args[0])
		if err != nil {
			return err
		}
		a.print(b, func() {
			a.out.Linef("Saved cluster %s at revision %d to %s: %d records, %d bytes.", b.ClusterId, b.Revision, args[0], b.Records, b.SizeBytes)
		})
		return nil
	})
}

func (a *app) restoreCommand() *cobra.Command {
	return a.offline(&cobra.Command{
		Use:   "restore FILE (--data-dir DIR | --etcd URLS)",
		Short: "Write a backup to an empty store",
		Long: `Write a backup to an empty store that no daemon uses, all or nothing. Jobs arrive
suspended. One that ran on after the backup repeats that output when it is resumed.

Stop the old cluster's daemons first: the two would share the engine's state.`,
		Example: `  metad restore cluster.backup --data-dir metad-data
  metad restore cluster.backup --etcd http://etcd1:2379,http://etcd2:2379`,
		Args: operands("FILE"),
	}, func(ctx context.Context, cmd *cobra.Command, config meta.Config) error {
		file, err := openInput(cmd, cmd.Flags().Arg(0))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		done, err := meta.Restore(ctx, config, file)
		if err != nil {
			return err
		}
		a.print(done, func() {
			b := done.Backup
			a.out.Linef("Restored cluster %s as of %s: %d records.", b.ClusterId, b.Time.AsTime().Format(time.RFC3339), b.Records)
			if len(done.SuspendedJobs) > 0 {
				a.out.Linef("These jobs were running, and wait for 'metad job resume': %s.", strings.Join(done.SuspendedJobs, ", "))
			}
		})
		return nil
	})
}

// offline makes do the body of a command that works on a store, with no daemon.
func (a *app) offline(cmd *cobra.Command, do func(context.Context, *cobra.Command, meta.Config) error) *cobra.Command {
	markAsChanging(cmd)
	var config meta.Config
	completeStore := a.storeFlags(cmd, &config, "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkDryRun(cmd); err != nil {
			return err
		}
		if err := completeStore(); err != nil {
			return err
		}
		if config.DataDir == "" && len(config.Etcd) == 0 {
			return usagef("%s works on a store, not through a daemon: give --data-dir or --etcd", cmd.CommandPath())
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return do(ctx, cmd, config)
	}
	const direct = "It calls no daemon. The flags for its store are --data-dir, and those that begin with --etcd."
	return a.without(cmd, map[string]string{"addr": direct, "tls-ca": direct, "tls-cert": direct, "tls-key": direct, "token-file": direct})
}

func openInput(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	file, err := os.Open(path)
	return file, errors.WithHint(err, "Give the path of a file, or - for standard input.")
}
