package meta

import (
	"context"
	"io"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/backup"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/meta/internal/upgrade"
	"github.com/metad/metad/migrations"
)

// Restore writes a backup to cfg's store, all or nothing. Running jobs arrive suspended, and workers lost.
//
// It refuses a damaged file, and a store that is in use or not empty, and then has written nothing.
// If it cannot learn whether its write landed, the error is client.ErrUnknownOutcome.
func Restore(ctx context.Context, cfg Config, r io.Reader) (*metadv1.Restoration, error) {
	file, err := backup.Read(r)
	if err != nil {
		return nil, err
	}
	plan, err := upgrade.Upgrader{Release: migrations.Current()}.Plan(file.Records)
	if err != nil {
		return nil, errors.WithHint(errors.Newf("the backup cannot be used: %v", err), "restore it with the release that took it, or a later one")
	}
	done := &metadv1.Restoration{Backup: file.Describe(plan.Catalog)}
	if done.SuspendedJobs, err = backup.Revive(plan.Catalog, file.Time, time.Now()); err != nil {
		return nil, err
	}
	header := plan.Catalog.Header()
	done.Term, done.Revision = uint64(header.Term), uint64(header.Revision)
	if err := offline(ctx, cfg, func(st *store.Store) error { return fill(ctx, st, plan.Records()) }); err != nil {
		return nil, err
	}
	return done, nil
}

// offline opens a store with no daemon around it.
func offline(ctx context.Context, cfg Config, use func(*store.Store) error) error {
	cfg, err := cfg.complete()
	if err != nil {
		return err
	}
	st, err := openStore(ctx, cfg)
	if err != nil {
		return err
	}
	return errors.CombineErrors(use(st), st.Close())
}

// checkVacant refuses, by reads alone, a store that fill would refuse.
func checkVacant(ctx context.Context, st *store.Store) error {
	if err := st.CheckIdle(ctx); err != nil {
		return err
	}
	return requireEmpty(st.Read(ctx))
}

func requireEmpty(records []catalog.Record, err error) error {
	if len(records) > 0 {
		return errors.WithHint(errors.Newf("the store is not empty: it has %d records", len(records)),
			"give a new --data-dir, or a --prefix that is not in use")
	}
	return err
}

// fill writes a whole store.
func fill(ctx context.Context, st *store.Store, records []catalog.Record) error {
	if err := checkVacant(ctx, st); err != nil {
		return err
	}
	leadership, err := st.Seize(ctx)
	if err != nil {
		return err
	}
	defer leadership.Resign()
	if err := requireEmpty(leadership.Load(ctx)); err != nil { // a daemon may have come and gone
		return err
	}
	return inDoubt(leadership.Commit(ctx, catalog.Write{Puts: records}))
}

// inDoubt takes the error of a commit.
func inDoubt(err error) error {
	if err == nil {
		return nil
	}
	return errors.Mark(errors.WithHint(errors.Wrap(err, "the store has all of the write or none of it, but which is unknown"),
		"run the command again: if the write landed, it finds nothing to do, or a store that is not empty"), client.ErrUnknownOutcome)
}
