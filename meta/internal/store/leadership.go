package store

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const renewalsPerTTL = 8

// A Leadership is one daemon's right to write, from its election until it ends. It never resumes:
// the daemon campaigns for a new one. Its methods are safe for concurrent use.
type Leadership struct {
	store   *Store
	keys    keyspace
	address string
	lease   clientv3.LeaseID
	fence   atomic.Int64 // the election key's create revision; never 0 once Campaign has returned
	// expires is when the lease may run out. It is nil until the lease is being renewed.
	expires atomic.Pointer[time.Time]
	// renewal is how the last renewal ended.
	renewal atomic.Pointer[error]

	ctx      context.Context // lasts as long as the leadership
	end      context.CancelCauseFunc
	released chan struct{} // closed once the lease is given back, or left to expire

	mu       sync.Mutex // makes Load and Commit take turns
	sequence int64      // the version of the sequence key
	parts    partCounts // nil until the first load
}

// Done is closed when the leadership is over.
func (l *Leadership) Done() <-chan struct{} { return l.ctx.Done() }

// Err is nil until Done is closed. Then it says why: ErrNotLeader, ErrNoQuorum, ErrNoSpace, or
// whatever else made a Commit fail.
func (l *Leadership) Err() error { return context.Cause(l.ctx) }

// Held reports whether no other daemon can have been elected. Unlike Err, it knows so in the very
// instant that a frozen process wakes, before any timer has fired.
func (l *Leadership) Held() bool {
	expires := l.expires.Load()
	return l.Err() == nil && (expires == nil || time.Now().Before(*expires))
}

// Resign ends the leadership at once, and waits a few seconds at most for etcd to free the seat for
// another daemon. It may be called more than once.
func (l *Leadership) Resign() {
	l.end(errResigned)
	<-l.released
}

func (l *Leadership) elected() bool { return l.fence.Load() != 0 }

// check ends the leadership if the seat shows that it is lost.
func (l *Leadership) check(seen seat) {
	if fence := l.fence.Load(); fence != 0 && seen.revision >= fence && seen.created != fence {
		l.end(errDeposed)
	}
}

// holdLease renews the lease until the leadership ends, then gives it back. It ends the leadership
// itself when the lease may have run out, counting from when a renewal was sent, not answered.
//
// Renewals overlap, and each goes to the next member in turn, so neither a slow cluster nor one
// frozen member costs the lease.
func (l *Leadership) holdLease(renewed time.Time, ttl time.Duration) {
	defer close(l.released)
	var renewals sync.WaitGroup
	defer renewals.Wait()
	confirmed := make(chan time.Time)
	tick := time.NewTicker(ttl / renewalsPerTTL)
	defer tick.Stop()

	for l.Err() == nil {
		expires := renewed.Add(ttl)
		l.expires.Store(&expires)
		select {
		case <-tick.C:
			renewals.Go(func() { l.renew(ttl, confirmed) })
		case sent := <-confirmed:
			if sent.After(renewed) {
				renewed = sent
			}
		case <-time.After(time.Until(expires)):
			l.end(noQuorum(errors.Newf("the leader's lease was not renewed for %s (%s)", ttl, l.whyUnrenewed())))
		case <-l.Done():
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), l.store.timing.resign)
	defer cancel()
	if err := l.store.revoke(ctx, l.lease); err != nil {
		l.store.log.Warn("could not give back the leader's lease; it will expire", "error", err.Error())
	}
}

func (l *Leadership) whyUnrenewed() string {
	if err := l.renewal.Load(); err != nil && *err != nil {
		return plain(*err).Error()
	}
	return "or else this process was paused"
}

func (l *Leadership) renew(ttl time.Duration, confirmed chan<- time.Time) {
	sent := time.Now()
	err := l.store.attempt(l.ctx, ttl, func(ctx context.Context) error {
		_, err := l.store.etcd.client.KeepAliveOnce(ctx, l.lease)
		return err
	})
	l.renewal.Store(&err)
	switch {
	case errors.Is(err, rpctypes.ErrLeaseNotFound):
		l.end(errDeposed)
	case err == nil:
		select {
		case confirmed <- sent:
		case <-l.Done():
		}
	}
}
