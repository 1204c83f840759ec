package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var start = time.Unix(1e9, 0)

func TestAskingAboutADeadlineBooksAStepForTheEarliest(t *testing.T) {
	c := New(start)
	c.WakeIn(time.Minute)
	require.False(t, c.Due(start.Add(3*time.Second)))
	require.False(t, c.Due(start.Add(5*time.Second)))
	require.True(t, c.Due(start))
	require.Equal(t, start.Add(3*time.Second), c.Wake())

	c.Advance(start.Add(3 * time.Second))
	require.True(t, c.Expired())
	c.Advance(start)
	require.Equal(t, 3*time.Second, c.Since(start), "it never goes back")
}

func TestATimerBooksItsDeadlineAgainAfterTheClockForgetsIt(t *testing.T) {
	c := New(start)
	timer := c.Timer()
	require.False(t, timer.Due(start.Add(time.Second)))
	c.WakeIn(time.Minute)
	require.False(t, timer.Expired())
	require.Equal(t, start.Add(time.Second), c.Wake())

	c.Advance(c.Wake())
	require.True(t, timer.Expired())
	timer.Clear()
	require.False(t, timer.Expired())
}
