package cli

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/meta"
)

func (oc offlineCommands) restore() *cobra.Command {
	return oc.onStore(&cobra.Command{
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
		oc.print(done, func() {
			b := done.Backup
			oc.out.Linef("Restored cluster %s as of %s: %d records.", b.ClusterId, b.Time.AsTime().Format(time.RFC3339), b.Records)
			if len(done.SuspendedJobs) > 0 {
				oc.out.Linef("These jobs were running, and wait for 'metad job resume --all': %s.", strings.Join(done.SuspendedJobs, ", "))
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
