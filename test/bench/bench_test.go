package main

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/harness"
)

func TestMain(m *testing.M) {
	serveIfChild()
	os.Exit(m.Run())
}

// exact lists, by row, the figures whose targets hold at any size, on any machine.
var exact = map[string][]int{"moved": {0, 1}, "reschedule": {1}, "join": {2}, "checkpoint": {1}, "soak": {0}}

func TestEveryRowMeasuresSomething(t *testing.T) {
	// The rows mostly wait, so more of them run at once than t.Parallel would allow.
	var running sync.WaitGroup
	defer running.Wait()
	turns := make(chan struct{}, 4)
	for _, r := range rows {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(r.name, func(t *testing.T) {
				figures, err := r.run(t.Context(), sizes["tiny"], "")
				if errors.Is(err, harness.ErrNoHistory) && os.Getenv("CI") != "true" {
					t.Skip(err)
				}
				require.NoError(t, err)
				require.NotEmpty(t, figures)
				for _, f := range figures {
					if f.target.text != atMost(0).text {
						require.Positive(t, f.ours, f.what)
					}
					if strings.Contains(f.what, "against") {
						require.Positive(t, f.baseline, f.what)
					}
				}
				for _, i := range exact[r.name] {
					require.True(t, figures[i].met(), "%v", figures[i].cells())
				}
			})
		})
	}
}

func TestTheTableSaysWhatIsMet(t *testing.T) {
	for want, f := range map[string]figure{
		"a|1.5 ms|1 ms|1.50x|2x or less|yes":        {"a", seconds, 0.0015, 0.001, within(2)},
		"b|10 ms|140 ms|1/14.0|1/15 or less|**no**": {"b", seconds, 0.01, 0.14, faster(15)},
		"c|65 B|||64 or less|**no**":                {"c", bytes, 65, 0, atMost(64)},
		"d|1234|1235|1.00x|equal|**no**":            {"d", count, 1234, 1235, equal},
		"e|1 MB||||":                                {what: "e", unit: bytes, ours: 999_900},
	} {
		require.Equal(t, want, strings.Join(f.cells(), "|"))
	}
}

func TestTheCommandPicksRows(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run([]string{"-size", "tiny", "-rows", "rebalance"}, &out))
	require.Equal(t, 2, strings.Count(out.String(), "\n| rebalance | "))
	require.ErrorContains(t, run([]string{"-rows", "moved,nonsense"}, &out), `no row "nonsense"`)
	require.ErrorContains(t, run([]string{"-size", "huge"}, &out), `no size "huge"`)
}
