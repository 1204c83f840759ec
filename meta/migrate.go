package meta

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/meta/internal/upgrade"
	"github.com/metad/metad/migrations"
	"github.com/metad/metad/migrations/legacy"
)

var errNoStore = errors.WithHint(errors.New("there is no metad store there"),
	"check --data-dir, or --etcd and --prefix; to import a RisingWave store, give --from-dump")

// upgrader backs up an embedded store into its own folder.
func (c Config) upgrader() upgrade.Upgrader {
	u := upgrade.Upgrader{Release: migrations.Current()}
	if len(c.Etcd) == 0 {
		u.BackupDir = cmp.Or(c.DataDir, defaultDataDir)
	}
	return u
}

// unborn reports whether the store is an embedded one that opening would create.
func (c Config) unborn() bool {
	return len(c.Etcd) == 0 && !store.Exists(cmp.Or(c.DataDir, defaultDataDir))
}

// Migrate brings cfg's store to this release's format, all or nothing, as a daemon would on being
// elected. If steps are due, it refuses a store that is in use. A dry run only reads.
func Migrate(ctx context.Context, cfg Config, dryRun bool) (report *metadv1.Migration, err error) {
	if cfg.unborn() {
		return nil, errNoStore
	}
	err = offline(ctx, cfg, func(st *store.Store) error {
		report, err = migrate(ctx, st, cfg.upgrader(), dryRun)
		return err
	})
	return report, err
}

func migrate(ctx context.Context, st *store.Store, u upgrade.Upgrader, dryRun bool) (*metadv1.Migration, error) {
	records, err := st.Read(ctx)
	if err == nil && len(records) == 0 {
		err = errNoStore
	}
	if err != nil {
		return nil, err
	}
	plan, err := u.Plan(records)
	if err != nil {
		return nil, err
	}
	if plan.Report.DryRun = dryRun; dryRun || len(plan.Report.Steps) == 0 {
		return plan.Report, nil
	}
	leadership, err := st.Seize(ctx)
	if err != nil {
		return nil, err
	}
	defer leadership.Resign()
	switch plan, err = u.Apply(ctx, leadership); {
	case errors.Is(err, upgrade.ErrUnusable):
		return nil, err
	case err != nil:
		return nil, inDoubt(err)
	}
	return plan.Report, nil
}

// Import converts a dump of a RisingWave store from the time of parallel units, as package legacy
// describes, and writes it to cfg's store. It refuses and fails as Restore does. A dry run only reads.
func Import(ctx context.Context, cfg Config, dump io.Reader, dryRun bool) (*metadv1.Migration, error) {
	imported, err := legacy.Import(dump)
	if err != nil {
		return nil, err
	}
	plan, err := upgrade.Upgrader{Release: migrations.Current()}.Plan(imported.Records)
	if err != nil {
		return nil, err
	}
	report := plan.Report
	report.FromFormat, report.Steps = 0, slices.Insert(report.Steps, 0, "drop parallel units")
	report.Converted, report.LeftOut, report.Warnings, report.DryRun = imported.Converted, imported.LeftOut, imported.Warnings, dryRun
	switch {
	case !dryRun:
		err = offline(ctx, cfg, func(st *store.Store) error { return fill(ctx, st, plan.Records()) })
	case !cfg.unborn():
		err = offline(ctx, cfg, func(st *store.Store) error { return checkVacant(ctx, st) })
	}
	if err != nil {
		return nil, err
	}
	return report, nil
}
