package protocol

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The rest of the package relies on these rules, so a new phase must keep them.
func TestTransitions(t *testing.T) {
	reached := map[phase]bool{phaseNew: true}
	for p := phaseNew; p < phaseCount; p++ {
		require.Equal(t, p != phaseDropped, p.allows(onDrop), "phase %d: any job can be dropped, once", p)
		require.Equal(t, !p.stopped(), p.allows(onFailure), "phase %d: any running job can fail", p)
		require.Equal(t, p.passing(), p.allows(onPassed), "phase %d", p)
		require.False(t, p.allows(onBarrier) && (p.passing() || p.allows(onCommit)), "phase %d: one barrier at a time", p)
		for _, next := range transitions[p] {
			reached[next] = true
			require.False(t, p.stopped() && next != 0 && !next.stopped(), "phase %d: a stopped run stays stopped", p)
		}
	}
	for p := phaseNew; p < phaseCount; p++ {
		require.True(t, reached[p], "nothing leads to phase %d", p)
	}
}
