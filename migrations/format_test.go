package migrations

import (
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
)

func TestCheckPassesAnEmptyStoreAndWhatTheCatalogWrites(t *testing.T) {
	require.NoError(t, Check(nil, false))

	c := catalog.New()
	c.Revise()
	record := c.Seal().Write().Puts[0]
	require.Equal(t, catalog.Record{Key: catalog.FormatKey, Value: []byte("1")}, record)
	require.NoError(t, Check(record.Value, true))
}

func TestCheckRefusesANewerFormat(t *testing.T) {
	err := Check([]byte("2"), true)
	require.EqualError(t, err, "the store is in format 2, and this release of metad reads only up to format 1")
	require.Contains(t, errors.FlattenHints(err), "newer release")
}

func TestCheckRefusesAnUnreadableFormat(t *testing.T) {
	for _, version := range []string{"", "0", "-1", "+1", "01", "1\n", "one", "\x1b[2J", "99999999999999999999"} {
		err := Check([]byte(version), true)
		require.Error(t, err, "%q", version)
		require.Regexp(t, `^stored record "format": "[ -~]*" is not a format number$`, err.Error())
		require.NotEmpty(t, errors.FlattenHints(err))
	}
}
