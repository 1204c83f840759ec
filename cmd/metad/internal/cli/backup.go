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
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
)

func (a *app) backupCommand() *cobra.Command {
	return a.calls(&cobra.Command{
		Use:   "backup FILE|URL",
		Short: "Save a running cluster's records to a file or to object storage",
		Long: `Save a running cluster's records to a file, as of one moment. The file does not hold
the engine's state: engines keep that, as of the same moment, for as many of the latest
backups as the daemon's --keep-backups says.`,
		Example: `  metad backup cluster.backup
  metad backup 's3://my-bucket/metad/monday.backup?region=eu-west-1'`,
		Args:              operands("FILE"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}, func(ctx context.Context, c *client.Client, args []string) error {
		if args[0] == "-" || args[0] == "" {
			return usagef("FILE must be a path: a backup counts only once it is known to be on disk")
		}
		b, name, err := backUp(ctx, c, args[0])
		if err != nil {
			return err
		}
		a.print(b, func() {
			a.out.Linef("Saved cluster %s at revision %d to %s: %d records, %d bytes.", b.ClusterId, b.Revision, name, b.Records, b.SizeBytes)
		})
		return nil
	})
}

// backUp saves a backup to a path or a URL, and returns what to call that place.
func backUp(ctx context.Context, c *client.Client, place string) (b *metadv1.Backup, name string, err error) {
	if !isURL(place) {
		b, err = meta.Backup(ctx, c, place)
		return b, place, err
	}
	o, err := openObject(ctx, place)
	if err != nil {
		return nil, "", err
	}
	defer o.close()
	b, err = meta.BackupTo(ctx, c, o.name, o.save)
	return b, o.name, err
}

func (a *app) restoreCommand() *cobra.Command {
	return a.offline(&cobra.Command{
		Use:   "restore FILE|URL (--data-dir DIR | --etcd URLS)",
		Short: "Write a backup to an empty store",
		Long: `Write a backup to an empty store that no daemon uses, all or nothing. Jobs arrive
suspended. One that ran on after the backup repeats that output when it is resumed.

Stop the old cluster's daemons first: the two would share the engine's state.`,
		Example: `  metad restore cluster.backup --data-dir metad-data
  metad restore cluster.backup --etcd http://etcd1:2379,http://etcd2:2379
  metad restore 's3://my-bucket/metad/monday.backup?region=eu-west-1' --data-dir metad-data`,
		Args: operands("FILE"),
	}, func(ctx context.Context, cmd *cobra.Command, config meta.Config) error {
		file, err := openBackup(ctx, cmd, cmd.Flags().Arg(0))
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
				a.out.Linef("These jobs were running, and wait for 'metad job resume --all': %s.", strings.Join(done.SuspendedJobs, ", "))
			}
		})
		return nil
	})
}

func openBackup(ctx context.Context, cmd *cobra.Command, place string) (io.ReadCloser, error) {
	if isURL(place) {
		return fetchBackup(ctx, place)
	}
	return openInput(cmd, place)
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
