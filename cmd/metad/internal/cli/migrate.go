package cli

import (
	"context"

	"github.com/spf13/cobra"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
)

func (oc offlineCommands) migrate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate (--data-dir DIR | --etcd URLS)",
		Short: "Bring a store to this release's format, or import RisingWave's",
		Long: `Bring a store to this release's format, all or nothing. A daemon does the same by
itself when it is elected.

With --from-dump, fill an empty store from a RisingWave store of the time of parallel
units. That carries placement over: jobs arrive suspended, without plans or state, and
RisingWave's own compute nodes do not speak metad's protocol.`,
		Example: `  metad migrate --data-dir metad-data --dry-run
  etcdctl get "" --prefix -w json > dump.json
  metad migrate --data-dir metad-data --from-dump dump.json`,
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	var dryRun bool
	dryRunFlag(cmd, &dryRun)
	dump := cmd.Flags().String("from-dump", "", "the `FILE` with etcdctl's JSON of a RisingWave store, or - for standard input")

	return oc.onStore(cmd, func(ctx context.Context, cmd *cobra.Command, config meta.Config) error {
		if !cmd.Flags().Changed("from-dump") {
			return oc.printMigration(meta.Migrate(ctx, config, dryRun))
		}
		file, err := openInput(cmd, *dump)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		return oc.printMigration(meta.Import(ctx, config, file, dryRun))
	})
}

func (oc offlineCommands) printMigration(m *metadv1.Migration, err error) error {
	if err != nil {
		return err
	}
	oc.print(m, func() {
		for i, step := range m.Steps {
			oc.out.Linef("Format %d to %d: %s.", int(m.FromFormat)+i, int(m.FromFormat)+i+1, step)
		}
		oc.printList("Converted:", m.Converted)
		oc.printList("Left out:", m.LeftOut)
		switch {
		case len(m.Steps) == 0:
			oc.out.Linef("The store is in format %d, and no step is due.", m.ToFormat)
		case m.DryRun:
			oc.out.Linef("Dry run: nothing was changed.")
		case m.BackupFile != "":
			oc.out.Linef("The store is now in format %d. It was backed up to %s.", m.ToFormat, m.BackupFile)
		default:
			oc.out.Linef("The store is now in format %d, with %d records.", m.ToFormat, m.Records)
		}
	})
	for _, warning := range m.Warnings {
		oc.warnf("%s", warning)
	}
	return nil
}

func (oc offlineCommands) printList(title string, items []string) {
	if len(items) > 0 {
		oc.out.Linef("%s", title)
	}
	for _, item := range items {
		oc.out.Linef("  %s", item)
	}
}
