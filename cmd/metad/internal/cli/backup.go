package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
)

func (cc clusterCommands) backup() *cobra.Command {
	return cc.daemon.calls(&cobra.Command{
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
		cc.print(b, func() {
			cc.out.Linef("Saved cluster %s at revision %d to %s: %d records, %d bytes.", b.ClusterId, b.Revision, name, b.Records, b.SizeBytes)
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
