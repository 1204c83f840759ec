package flow

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEveryStateCanLeadBackToUp(t *testing.T) {
	for start := range transitions {
		reached, next := map[State]bool{}, []State{start}
		for ; len(next) > 0; next = next[1:] {
			for _, to := range transitions[next[0]] {
				if !reached[to] {
					reached[to], next = true, append(next, to)
				}
			}
		}
		require.True(t, reached[Up], "from state %d", start)
	}
}

func TestOnlyADataflowThatKeepsFailingByItselfWaitsToRestart(t *testing.T) {
	now, h := time.Unix(1e9, 0), health{}
	pauseAfter := func(ran time.Duration, why fault) time.Duration {
		now = now.Add(ran)
		h.stop(why, now)
		pause := h.retryAt.Sub(now)
		h.place()
		h.start(now)
		return pause
	}
	h.upSince = now
	own := fault{cause: "a bug", own: true}
	require.Zero(t, pauseAfter(time.Second, own))
	second := pauseAfter(time.Second, own)
	require.Positive(t, second)
	require.Greater(t, pauseAfter(time.Second, own), second)
	require.Zero(t, pauseAfter(time.Second, fault{cause: "a worker is lost"}))
	require.Zero(t, pauseAfter(stableAfter, own))
}
