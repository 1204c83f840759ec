package client

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// coldPatience is for a client that no daemon has ever answered: most likely
	// none is running, and a person waits to be told. It does not hold once one
	// has been silent, since that one may be running, and only paused.
	coldPatience = 1500 * time.Millisecond
	// maxCharge is the most patience that one attempt uses up. Any longer, and a
	// live daemon was working on it.
	maxCharge = probeInterval + probeTimeout
)

// retry runs attempt on one daemon after another, until one gives an answer
// other than UNAVAILABLE or patience runs out. A watch may be silent for long,
// so each outage gets the whole patience.
func (c *conn) retry(ctx context.Context, watch bool, attempt func(*link) error) error {
	var (
		route  = route{addrs: c.daemons.candidates()}
		pauses = newPauses()
		spent  time.Duration
		last   error
		denied int
		silent bool
	)
	for {
		start, addr := time.Now(), route.next(Detail(last).GetLeader())
		err := c.try(ctx, addr, attempt)
		if status.Code(err) == codes.Unauthenticated {
			// It may be just this daemon whose certificate has expired, or that lacks a new token.
			if denied, last = denied+1, nil; denied < len(route.addrs) {
				continue
			}
		}
		if status.Code(err) != codes.Unavailable {
			return explainEnd(ctx, err, last)
		}
		last = err
		route.remember(addr, err)

		if watch && time.Since(start) > c.patience {
			spent = 0 // it was served, and had nothing to tell
		}
		pause := pauses.NextBackOff()
		spent += min(time.Since(start), maxCharge) + pause
		reached := c.daemons.everReached()
		silent = silent || errors.As(err, new(silenceError))
		if route.exhausted() && (spent > c.patience || !reached && !silent && spent > coldPatience) {
			return gaveUp(route.cause(), reached)
		}
		if !sleep(ctx, pause) {
			return explainEnd(ctx, status.FromContextError(ctx.Err()).Err(), last)
		}
	}
}

func (c *conn) try(ctx context.Context, addr string, attempt func(*link) error) error {
	l, err := c.daemons.connect(ctx, addr)
	if err != nil {
		return err
	}
	err = attempt(l)
	if err == nil || refusedByLeader(err) {
		c.daemons.setLeader(addr)
	}
	return err
}

func newPauses() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     5 * time.Millisecond,
		MaxInterval:         200 * time.Millisecond,
		Multiplier:          2,
		RandomizationFactor: 0.5,
	}
}

// route is the order in which one call tries daemons: each in turn, with a
// detour to any leader that one of them names.
type route struct {
	addrs    []string
	turns    int
	detours  int       // since the last turn
	failures []failure // each daemon's last, the latest first
}

type failure struct {
	addr string
	err  error
}

func (r *route) next(leader string) string {
	// Two daemons that name each other must not keep the call from a third.
	if leader != "" && r.detours < 2 {
		r.detours++
		return leader
	}
	r.turns, r.detours = r.turns+1, 0
	return r.addrs[(r.turns-1)%len(r.addrs)]
}

func (r *route) remember(addr string, err error) {
	r.failures = slices.DeleteFunc(r.failures, func(f failure) bool { return f.addr == addr })
	r.failures = slices.Insert(r.failures, 0, failure{addr, err})
}

// cause returns the failure that best explains why no daemon served the call.
func (r *route) cause() error {
	return slices.MaxFunc(r.failures, func(a, b failure) int { return cmp.Compare(insight(a.err), insight(b.err)) }).err
}

// insight ranks failures by how much they tell.
func insight(err error) int {
	switch detail := Detail(err); {
	case detail == nil:
		return 1 // one daemon is out of reach, which by itself stops no cluster
	case detail.GetHint() != "":
		return 3 // a daemon names the trouble, and the way out
	case detail.GetLeader() == "":
		return 2
	default:
		return 0 // a redirect: the trouble is at the leader that it names
	}
}

// exhausted reports whether every daemon has had its turn.
func (r *route) exhausted() bool { return r.turns >= len(r.addrs) }
