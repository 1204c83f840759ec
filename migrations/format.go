package migrations

import (
	"strconv"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
)

// Current is the format that this release writes.
const Current = catalog.Format

// Check returns an error unless this release can use a store. It takes the value of the record
// under catalog.FormatKey, and whether there is one. A store without it passes as empty;
// catalog.LoadRecords refuses it if it is not.
func Check(version []byte, found bool) error {
	if !found {
		return nil
	}
	format, err := strconv.Atoi(string(version))
	switch {
	case err != nil || format < 1 || strconv.Itoa(format) != string(version):
		return errors.WithHint(
			errors.Newf("stored record %q: %.40q is not a format number", catalog.FormatKey, version),
			"check that --prefix and --data-dir or --etcd lead to a metad store; if so, restore a backup with: metad restore")
	case format > Current:
		return errors.WithHint(
			errors.Newf("the store is in format %d, and this release of metad reads only up to format %d", format, Current),
			"run the newer release that wrote it, or restore a backup from before the upgrade into an empty store")
	}
	return nil
}
