package compute

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/dial"
)

const (
	minBackOff = 4 * time.Millisecond
	maxBackOff = 250 * time.Millisecond
)

// dialer keeps a worker attached to whichever daemon leads.
type dialer struct {
	worker  *worker
	addrs   []string
	options []grpc.DialOption
	notify  func(attached bool) // It may be nil.

	silence  time.Duration // From the last Welcome; 0 until there has been one.
	attached atomic.Bool
}

// stayAttached returns when ctx ends or the worker must exit.
func (d *dialer) stayAttached(ctx context.Context) error {
	addr, next := d.addrs[0], 1
	// Jitter adds up to a quarter, and must not take a pause past maxBackOff.
	pauses := backoff.ExponentialBackOff{InitialInterval: minBackOff, MaxInterval: maxBackOff * 4 / 5, Multiplier: 2, RandomizationFactor: 0.25}
	redirected := false
	var warned time.Time
	for {
		firstAttach := d.silence == 0
		err := d.attach(ctx, addr)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The caller ended the stream.
		}
		if exit, err := d.mustExit(addr, err); exit {
			return err
		}
		if d.attached.Swap(false) {
			pauses.Reset()
			warned = time.Time{}
			if firstAttach && !errors.Is(err, errSilent) {
				continue // metad closes the first stream of a process that takes over a known name, and expects another.
			}
		}
		// A second redirect in a row means that the daemons disagree, or that their leader is gone.
		leader := leaderIn(err)
		if redirected = leader != "" && leader != addr && !redirected; redirected {
			addr = leader
			continue
		}
		if time.Since(warned) > 10*time.Second {
			d.worker.log.Warn("not attached to a leader; trying again", "daemon", dial.Route(addr), "error", dial.Cause(err.Error()))
			warned = time.Now()
		}
		if errors.Is(err, errSilent) && d.addrs[next%len(d.addrs)] == addr {
			next++ // Waiting for the same daemon again would use up the time that is left to find another.
		}
		addr, next = d.addrs[next%len(d.addrs)], next+1
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return nil
		}
	}
}

// mustExit reports whether the error that ended a stream also ends the worker, and what Run then returns.
func (d *dialer) mustExit(addr string, err error) (bool, error) {
	var dismissed *DismissedError
	if errors.As(err, &dismissed) {
		if dismissed.Reason != metadv1.Dismissal_REASON_LEFT {
			return true, dismissed
		}
		if dismissed.Message != "" {
			d.worker.log.Warn("left with actors still here, whose jobs will restart", "cause", dismissed.Message)
		}
		return true, nil
	}
	if d.silence != 0 {
		return false, nil // It has attached before and may be running jobs, which a misconfigured daemon must not end.
	}
	code := status.Code(err)
	if errors.Is(err, errBadTarget) || code == codes.Unauthenticated || code == codes.PermissionDenied || code == codes.Unimplemented {
		return true, errors.Wrapf(err, "attach to %s", addr)
	}
	return false, nil
}

func leaderIn(err error) string {
	for _, detail := range status.Convert(err).Details() {
		if detail, ok := detail.(*metadv1.ErrorDetail); ok {
			return detail.GetLeader()
		}
	}
	return ""
}
