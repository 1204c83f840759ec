package upgrade

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/backup"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/migrations"
)

// ErrUnusable marks a store that no retry will make readable.
var ErrUnusable = errors.New("unusable store")

// An Upgrader upgrades stores to one release.
type Upgrader struct {
	Release migrations.Release
	// BackupDir is where a store is backed up first, unless it is empty.
	BackupDir string
}

// Check refuses a store that the release must not touch, and reports whether steps are due.
func (u Upgrader) Check(ctx context.Context, st *store.Store) (due bool, err error) {
	version, found, err := st.Get(ctx, catalog.FormatKey)
	if err != nil {
		return false, err
	}
	steps, err := u.Release.Due(version, found)
	return len(steps) > 0, errors.Mark(err, ErrUnusable)
}

// MayLead is Check, and also refuses for as long as an upgrade would shut a live daemon out.
func (u Upgrader) MayLead(ctx context.Context, st *store.Store) error {
	if due, err := u.Check(ctx, st); !due {
		return err
	}
	daemons, err := st.Daemons(ctx)
	for _, d := range daemons {
		if d.Format < u.Release.Format {
			return errors.Newf("the upgrade to format %d waits for the daemon at %s, which reads only up to format %d, to be upgraded or stopped",
				u.Release.Format, d.Address, d.Format)
		}
	}
	return err
}

// A Plan is an upgrade that has been worked out. With no steps due, it changes nothing.
type Plan struct {
	// Catalog is the store's, afterwards.
	Catalog *catalog.Catalog
	Report  *metadv1.Migration

	after []catalog.Record
}

// Plan takes all of a store's records.
func (u Upgrader) Plan(records []catalog.Record) (*Plan, error) {
	after, steps, err := u.Release.Upgrade(records)
	if err != nil {
		return nil, errors.Mark(err, ErrUnusable)
	}
	c, err := catalog.LoadRecords(after)
	if err != nil {
		return nil, errors.Mark(err, ErrUnusable)
	}
	from := u.Release.Format - len(steps)
	report := &metadv1.Migration{FromFormat: uint32(from), ToFormat: uint32(u.Release.Format), Records: uint32(len(after))}
	for _, step := range steps {
		report.Steps = append(report.Steps, step.Summary)
	}
	if len(steps) > 0 && u.BackupDir != "" {
		report.BackupFile = filepath.Join(u.BackupDir, fmt.Sprintf("format-%d.backup", from))
		c.Pin()
		after = c.Seal().Write().Apply(after)
	}
	return &Plan{Catalog: c, Report: report, after: after}, nil
}

// Records returns all of the store's records as they are afterwards, with any edits to the catalog since.
func (p *Plan) Records() []catalog.Record {
	p.after = p.Catalog.Seal().Write().Apply(p.after)
	return p.after
}

// Apply loads a leader's store, and upgrades it if that is due.
func (u Upgrader) Apply(ctx context.Context, l *store.Leadership) (*Plan, error) {
	records, err := l.Load(ctx)
	if err != nil {
		return nil, err
	}
	p, err := u.Plan(records)
	if err != nil || len(p.Report.Steps) == 0 {
		return p, err
	}
	if path := p.Report.BackupFile; path != "" {
		err := backup.Save(path, func(w io.Writer) error {
			_, err := w.Write(backup.File{Time: time.Now(), Records: records}.Encode())
			return err
		})
		if err != nil {
			return nil, errors.Mark(errors.Wrap(err, "backing the store up before its upgrade"), ErrUnusable)
		}
	}
	return p, l.Commit(ctx, catalog.Diff(records, p.after))
}
