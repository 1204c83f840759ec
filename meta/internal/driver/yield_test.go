package driver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// yieldsAfter follows a leader that hears no worker for an hour. It returns 0 if it never yields.
func yieldsAfter(i isolation, volunteered func(silence time.Duration) bool) time.Duration {
	began := time.Now()
	for silence := time.Duration(0); silence < time.Hour; silence += i.nextLook(silence) {
		volunteers := 0
		if volunteered(silence) {
			volunteers = 1
		}
		if i.shouldYield(began.Add(silence), silence, volunteers) {
			return silence
		}
	}
	return 0
}

func TestWhenALeaderYields(t *testing.T) {
	const ms = time.Millisecond
	between := func(from, until time.Duration) func(time.Duration) bool {
		return func(silence time.Duration) bool { return from <= silence && silence < until }
	}
	for name, c := range map[string]struct {
		yields      int
		volunteered func(time.Duration) bool
		want        time.Duration
	}{
		"no worker is alive":                      {0, between(0, 0), 0},
		"workers are refused, and ask at once":    {0, between(0, time.Hour), 3000 * ms},
		"workers wait out a mute leader":          {0, between(4000*ms, time.Hour), 4500 * ms},
		"workers come back long after":            {0, between(time.Minute, time.Hour), time.Minute + 500*ms},
		"a worker asked in passing":               {0, between(3000*ms, 3300*ms), 0},
		"yielding has not helped":                 {2, between(0, time.Hour), 10500 * ms},
		"yielding has not helped for a long time": {100, between(0, time.Hour), 320500 * ms},
	} {
		require.Equal(t, c.want, yieldsAfter(isolation{workerTimeout: 5 * time.Second, yields: c.yields}, c.volunteered), name)
	}
}
