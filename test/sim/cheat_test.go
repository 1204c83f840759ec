package sim

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The seeds that pass in an honest world must fail in one that cheats, by the rules that it breaks.
func TestCheatsAreCaught(t *testing.T) {
	for name, test := range map[string]struct {
		cheat cheat
		by    []rule
	}{
		"broken fencing": {unfencedStore, []rule{storedForm, neverReused}},
		"a commit before the last acknowledgement": {forgedAcks, []rule{savedFirst}},
		"an engine that keeps nothing":             {ignoredKeep, []rule{pinsHold}},
		"a defect on every worker":                 {spreadingDefect, []rule{progresses}},
		"a reused epoch":                           {rewoundTerm, []rule{freshEpochs, neverReused}},
	} {
		t.Run(name, func(t *testing.T) {
			caught := map[rule]int{}
			for seed := uint64(1); seed <= 25; seed++ {
				for _, v := range simulate(seed, test.cheat, nil).audit.violations {
					caught[v.rule]++
				}
			}
			t.Logf("seeds caught, by rule: %v", caught)
			for _, r := range test.by {
				require.Positive(t, caught[r], "%q caught nothing", r)
			}
		})
	}
}
