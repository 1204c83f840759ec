package store

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/cockroachdb/errors"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// timing holds how long the store waits for things.
type timing struct {
	attempt time.Duration // for the first answer to a call; doubled after each round of the members
	ask     time.Duration // for any answer, when the caller loses nothing by trying again
	write   time.Duration // for any answer, when giving up ends the leadership
	resign  time.Duration // for a lease to be given back, after which it is left to expire
	poll    time.Duration // between looks at the election key and at etcd's size
}

var defaultTiming = timing{
	attempt: 2 * time.Second,
	ask:     5 * time.Second,
	write:   30 * time.Second,
	resign:  time.Second,
	poll:    time.Second,
}

// timingFor waits longer to give back a long lease, since no one can lead until one that is left has expired.
func timingFor(leaseTTL time.Duration) timing {
	t := defaultTiming
	t.resign = min(max(t.resign, leaseTTL/3), t.ask)
	return t
}

// A policy says how long to retry a call, and where Health learns of its trouble, if at all.
type policy struct {
	patience time.Duration
	trouble  *trouble
}

func (s *Store) asking() policy  { return policy{patience: s.timing.ask} }
func (s *Store) writing() policy { return policy{s.timing.write, &s.writeTrouble} }

// retry calls etcd until it answers or refuses for good, or until patience runs out. The call must
// be safe to repeat, since it may have been applied whatever its error.
//
// Calls stay with one member until it fails, so a frozen member costs one timeout, not one in turn.
func (s *Store) retry(ctx context.Context, p policy, call func(context.Context, member) error) error {
	if p.trouble != nil {
		defer p.trouble.set(nil)
	}
	patient, cancel := context.WithTimeout(ctx, p.patience)
	defer cancel()
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 10 * time.Millisecond, MaxInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.2,
	}
	var last error
	timeout := s.timing.attempt
	for try := 1; patient.Err() == nil; try++ {
		strikes := s.etcd.strikes.Load()
		err := s.attempt(clientv3.WithRequireLeader(patient), timeout, func(ctx context.Context) error {
			return call(ctx, s.etcd.member(strikes))
		})
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || last != nil && patient.Err() != nil {
			break // an attempt that was cut short says nothing new
		}
		last = s.name(err)
		if !errors.IsAny(last, ErrNoSpace, ErrNoQuorum) {
			return last
		}
		if p.trouble != nil {
			p.trouble.set(last)
		}
		if errors.Is(last, ErrNoSpace) {
			s.reclaim(patient)
		} else {
			s.etcd.strikes.CompareAndSwap(strikes, strikes+1) // calls that fail together move on once
		}
		if try%len(s.etcd.members) == 0 {
			timeout = min(2*timeout, p.patience)
		}
		sleep(patient, pauses.NextBackOff())
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if last == nil { // this process was paused for all its patience, before the first try
		return s.name(patient.Err())
	}
	return last
}

// attempt calls etcd once. Every call passes through here, because the embedded server must not be
// called while it stops, or after.
func (s *Store) attempt(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	s.calls.RLock()
	defer s.calls.RUnlock()
	if s.closed {
		return errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if s.login != nil {
		return s.login.call(ctx, s.etcd.member(s.etcd.strikes.Load()), call)
	}
	return call(ctx)
}

func (s *Store) do(ctx context.Context, p policy, op clientv3.Op) (resp clientv3.OpResponse, err error) {
	err = s.retry(ctx, p, func(ctx context.Context, m member) error {
		resp, err = m.kv.Do(ctx, op)
		return err
	})
	return resp, err
}

func (s *Store) txn(ctx context.Context, p policy, op clientv3.Op) (*clientv3.TxnResponse, error) {
	resp, err := s.do(ctx, p, op)
	return resp.Txn(), err
}

// get reads for a leader, and so with a leader's patience.
func (s *Store) get(ctx context.Context, key string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	resp, err := s.do(ctx, policy{patience: s.timing.write}, clientv3.OpGet(key, opts...))
	return resp.Get(), err
}

// within returns a context that ends with ctx, or with owner and for the same cause.
func within(ctx, owner context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	follow := func() { cancel(context.Cause(owner)) }
	if owner.Err() != nil {
		follow() // AfterFunc would do so only a moment later
	}
	stop := context.AfterFunc(owner, follow)
	return ctx, func() { stop(); cancel(nil) }
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
