package retry

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAPauseDoublesUpToItsLimit(t *testing.T) {
	for failures, minutes := range map[int]int{0: 1, 1: 1, 2: 2, 3: 4, 5: 16, 6: 30, 64: 30, math.MaxInt: 30} {
		require.Equal(t, time.Duration(minutes)*time.Minute, Pause(failures, time.Minute, 30*time.Minute), "after %d failures", failures)
	}
}
