package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

func TestASpellIsSharedAmongThePeriodsThatItSpans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, a := newMeter(), workerslot.Actor{VNodes: vnode.Full(2)}
		for i, lasts := range []time.Duration{idle: 1, working: 20, blocked: 300} {
			m.begin(activity(i))
			time.Sleep(lasts)
		}
		load := m.take(a, false)
		require.Equal(t, []time.Duration{20, 300}, []time.Duration{*load.Busy, *load.Blocked})
		time.Sleep(4000)
		load = m.take(a, false)
		require.Equal(t, []time.Duration{0, 4000}, []time.Duration{*load.Busy, *load.Blocked})
	})
}

func TestSamplesFindTheSharesOfKeysThatComeInACycle(t *testing.T) {
	m, a := newMeter(), workerslot.Actor{VNodes: vnode.Full(3)}
	feed := func(records int) (samples int) {
		for i := range records {
			if m.due() {
				m.sample([]vnode.ID{0, 0, 0, 2}[i%4])
				samples++
			}
			m.count(1, 0)
		}
		return samples
	}
	feed(1000)
	require.Equal(t, []float32{750, 0, 250}, m.take(a, false).VNodeLoads, "a slow actor's are exact")

	require.Less(t, feed(2e6), 100_000)
	loads := m.take(a, false).VNodeLoads
	require.InEpsilon(t, 1.5e6, loads[0], 0.1)
	require.InEpsilon(t, 0.5e6, loads[2], 0.1)

	m.sample(3)
	require.Nil(t, m.take(a, false).VNodeLoads, "the vnode is another actor's")
}
