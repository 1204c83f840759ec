package migrations

import (
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
)

// A Release is what one build of metad knows of formats.
type Release struct {
	// Format is the one that it writes.
	Format int
	// Steps lead up to that format, one format each.
	Steps []Step
}

// A Step takes a store from one format to the next.
type Step struct {
	// Summary says in a line what it does.
	Summary string
	// Apply gets all the records, sorted by key, and returns all. It must not change their values
	// in place, and need not set the format's record.
	Apply func([]catalog.Record) ([]catalog.Record, error)
}

// Current returns this release. A change to the stored form raises catalog.Format, and adds its step here.
func Current() Release {
	return Release{Format: catalog.Format, Steps: []Step{
		// Format 2 only adds fields and kinds of record, so each record of format 1 is valid as it is.
		// The new number keeps a daemon of format 1 from dropping what it does not know.
		{Summary: "allow the fields and records of format 2", Apply: unchanged},
	}}
}

func unchanged(records []catalog.Record) ([]catalog.Record, error) { return records, nil }

// Due returns the steps that a store needs, or an error if the release cannot use it. It takes the
// value of the record under catalog.FormatKey, and whether there is one. A store without it passes
// as empty; catalog.LoadRecords refuses it if it is not.
func (r Release) Due(version []byte, found bool) ([]Step, error) {
	if !found {
		return nil, nil
	}
	oldest := r.Format - len(r.Steps)
	format, err := strconv.Atoi(string(version))
	switch {
	case err != nil || format < oldest || strconv.Itoa(format) != string(version):
		return nil, errors.WithHint(
			errors.Newf("stored record %q: %.40q is not a format number", catalog.FormatKey, version),
			"check that --prefix and --data-dir or --etcd lead to a metad store; if so, restore a backup with: metad restore")
	case format > r.Format:
		return nil, errors.WithHint(
			errors.Newf("the store is in format %d, and this release of metad reads only up to format %d", format, r.Format),
			"run the newer release that wrote it, or restore a backup from before the upgrade into an empty store")
	}
	return r.Steps[format-oldest:], nil
}

// Upgrade returns a store's records in the release's format, and the steps that it took.
func (r Release) Upgrade(records []catalog.Record) ([]catalog.Record, []Step, error) {
	i := slices.IndexFunc(records, func(r catalog.Record) bool { return r.Key == catalog.FormatKey })
	if i < 0 {
		return records, nil, nil
	}
	due, err := r.Due(records[i].Value, true)
	if err != nil {
		return nil, nil, err
	}
	for i, step := range due {
		to := r.Format - len(due) + i + 1
		if records, err = step.Apply(slices.Clone(records)); err != nil {
			return nil, nil, errors.Wrapf(err, "the step to format %d (%s)", to, step.Summary)
		}
		records = catalog.Write{Puts: []catalog.Record{{Key: catalog.FormatKey, Value: []byte(strconv.Itoa(to))}}}.Apply(records)
	}
	return records, due, nil
}
