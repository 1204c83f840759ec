package admission

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func admit(t *testing.T, g *Gate, size int64) *Ticket {
	began := time.Now()
	ticket, err := g.Admit(t.Context(), size)
	require.NoError(t, err)
	require.Zero(t, time.Since(began), "it had to wait")
	return ticket
}

func TestAFullLaneHoldsUpOnlyItsOwnKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := NewGate(), time.Now()
		admit(t, g, largeLane)
		for range smallLane / smallRequest {
			admit(t, g, smallRequest)
		}
		admit(t, g, Free)

		_, err := g.Admit(t.Context(), Free+1)
		require.ErrorIs(t, err, ErrBusy)
		require.Equal(t, maxWait, time.Since(began))
	})
}

func TestAWaitingRequestGetsInWhenAnotherIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := NewGate(), time.Now()
		time.AfterFunc(time.Second, admit(t, g, largeLane).Release)
		_, err := g.Admit(t.Context(), largeLane)
		require.NoError(t, err)
		require.Equal(t, time.Second, time.Since(began))
	})
}

func TestALongLineRefusesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := NewGate(), time.Now()
		admit(t, g, largeLane)
		ctx, leave := context.WithCancel(t.Context())
		left := make(chan error)
		for range maxWaiting {
			go func() { _, err := g.Admit(ctx, largeLane); left <- err }()
		}
		synctest.Wait()
		_, err := g.Admit(t.Context(), largeLane)
		require.ErrorIs(t, err, ErrBusy)
		require.Zero(t, time.Since(began))

		leave()
		for range maxWaiting {
			require.ErrorIs(t, <-left, context.Canceled)
		}
	})
}

func TestValuesCountWhenTheyOutweighTheBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewGate()
		dense, other := admit(t, g, smallRequest), admit(t, g, smallRequest)
		require.ErrorIs(t, dense.Cover(MaxValues+1), ErrTooManyValues)
		require.NoError(t, dense.Cover(MaxValues))
		require.NoError(t, other.Cover(100))
		require.ErrorIs(t, other.Cover(MaxValues/2), ErrBusy)

		dense.Release()
		other.Release()
		admit(t, g, largeLane)
		require.True(t, g.small.bytes.TryAcquire(smallLane), "a share was not given back")
	})
}
