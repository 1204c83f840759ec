package kafka_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute/engine"
)

func TestLagGrowsWhileNothingIsRead(t *testing.T) {
	t.Parallel()
	b := startBroker(t, 1)
	source := b.source(topic).(engine.LagSource)
	reader, err := source.Open("0", []byte(topic), 0)
	require.NoError(t, err)
	awaitLag := func(offset int64, want uint64) {
		require.Eventually(t, func() bool {
			lag, known := source.Lag("0", []byte(topic), offset)
			return known && lag == want
		}, time.Minute, 5*time.Millisecond)
	}
	// The fetcher has no room for the second of these, and fetches no more.
	for n := range uint64(2) {
		b.produce(0, []byte("a"))
		awaitLag(0, n+1)
	}
	_, offset, err := b.read(reader, 1)
	require.NoError(t, err)
	awaitLag(offset, 1)

	reader.Close()
	_, known := source.Lag("0", []byte(topic), offset)
	require.False(t, known)
}
