package migrations

import (
	"slices"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
)

func TestEveryFormatSinceTheFirstHasItsStep(t *testing.T) {
	require.Len(t, Current().Steps, catalog.Format-1)
}

func TestNothingIsDueForAnEmptyStoreOrWhatTheCatalogWrites(t *testing.T) {
	c := catalog.New()
	c.Revise()
	for _, records := range [][]catalog.Record{nil, c.Seal().Write().Puts} {
		after, steps, err := Current().Upgrade(records)
		require.NoError(t, err)
		require.Empty(t, steps)
		require.Equal(t, records, after)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	_, _, err := Release{Format: 1}.Upgrade(store("2", ""))
	require.EqualError(t, err, "the store is in format 2, and this release of metad reads only up to format 1")
	require.Contains(t, errors.FlattenHints(err), "newer release")
}

func TestAnUnreadableFormatIsRefused(t *testing.T) {
	for _, version := range []string{"", "0", "-1", "+1", "01", "1\n", "one", "\x1b[2J", "99999999999999999999"} {
		_, err := Current().Due([]byte(version), true)
		require.Error(t, err, "%q", version)
		require.Regexp(t, `^stored record "format": "[ -~]*" is not a format number$`, err.Error())
		require.NotEmpty(t, errors.FlattenHints(err))
	}
}

func store(format, trail string) []catalog.Record {
	return []catalog.Record{{Key: catalog.FormatKey, Value: []byte(format)}, {Key: "trail", Value: []byte(trail)}}
}

// leaving returns a step that adds its name, and the format that it found, to the trail.
func leaving(name string) Step {
	return Step{Summary: name, Apply: func(records []catalog.Record) ([]catalog.Record, error) {
		records[1].Value = slices.Concat(records[1].Value, []byte(name), records[0].Value)
		return records[1:], nil
	}}
}

func TestStepsRunInOrderFromTheStoresFormat(t *testing.T) {
	release := Release{Format: 4, Steps: []Step{leaving("a"), leaving("b"), leaving("c")}}
	for format, trail := range map[string]string{"1": "a1b2c3", "2": "b2c3", "3": "c3", "4": ""} {
		before := store(format, "")
		after, steps, err := release.Upgrade(before)
		require.NoError(t, err)
		require.Equal(t, store("4", trail), after)
		require.Len(t, steps, len(trail)/2)
		require.Equal(t, store(format, ""), before)
	}
}

func TestAStepThatFailsIsNamed(t *testing.T) {
	failing := Step{Summary: "split the header", Apply: func([]catalog.Record) ([]catalog.Record, error) { return nil, errors.New("no header") }}
	after, _, err := Release{Format: 3, Steps: []Step{leaving("a"), failing}}.Upgrade(store("1", ""))
	require.EqualError(t, err, "the step to format 3 (split the header): no header")
	require.Nil(t, after)
}
