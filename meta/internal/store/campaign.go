package store

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Campaign blocks until this daemon leads, and has Leader give advertise as its address. ctx bounds
// the wait, not the leadership. After ErrNoSpace or ErrNoQuorum, call it again.
//
// A store runs one campaign at a time, and only once its last leadership is over.
func (s *Store) Campaign(ctx context.Context, advertise string) (*Leadership, error) {
	if !s.campaigning.TryLock() {
		return nil, errors.New("this store is already campaigning")
	}
	defer s.campaigning.Unlock()
	if last := s.latest.Load(); last != nil && last.Err() == nil {
		return nil, errors.New("this store already leads")
	}
	ctx, cancel := within(ctx, s.ctx)
	defer cancel()
	for {
		l, err := s.campaign(ctx, advertise)
		if l != nil || err != nil {
			return l, errors.Wrap(err, "campaigning")
		}
	}
}

// campaign runs one round. It returns nil and no error if someone else leads.
func (s *Store) campaign(ctx context.Context, advertise string) (*Leadership, error) {
	seen, err := s.readSeat(ctx)
	if err != nil {
		return nil, err
	}
	if !seen.vacant() {
		// After an outage etcd renews every lease, including one that this daemon failed to give back.
		if last := s.latest.Load(); last != nil && last.lease == seen.lease {
			return nil, s.revoke(ctx, seen.lease)
		}
		s.awaitChange(ctx, seen)
		return nil, nil
	}
	// Dropping comes first, since what it drops may be what keeps etcd from granting a lease.
	vacant := clientv3.Compare(clientv3.CreateRevision(s.keys.key(leaderName)), "=", 0)
	drop := clientv3.OpTxn([]clientv3.Cmp{vacant}, []clientv3.Op{s.keys.dropUncommitted(), s.keys.readVolunteers()}, nil)
	dropped, err := s.txn(ctx, s.asking(), drop)
	if err != nil || !dropped.Succeeded {
		return nil, err
	}
	s.deferTo(ctx, addressesIn(dropped.Responses[1].GetResponseRange().Kvs), advertise, seen)
	l, err := s.nominate(ctx, advertise)
	if err != nil {
		return nil, err
	}
	won, err := l.claim(ctx, vacant)
	if !won {
		l.Resign() // also undoes a claim whose outcome is unknown
		return nil, err
	}
	s.inheritHistory()
	return l, nil
}

// dropUncommitted deletes the staged batches unless their write was committed. It is safe only
// while no one leads, for then no one can commit them any more.
func (k keyspace) dropUncommitted() clientv3.Op {
	staged := k.under(stagedNames)
	return clientv3.OpTxn(
		[]clientv3.Cmp{clientv3.Compare(clientv3.CreateRevision(k.key(committedName)), "=", 0)},
		[]clientv3.Op{clientv3.OpDelete(staged.start, clientv3.WithRange(staged.end))}, nil)
}

// grant returns a new lease, and when it was asked for.
func (s *Store) grant(ctx context.Context) (grant *clientv3.LeaseGrantResponse, asked time.Time, err error) {
	err = s.retry(ctx, s.asking(), func(ctx context.Context, m member) (err error) {
		asked = time.Now()
		grant, err = m.lease.Grant(ctx, int64((s.leaseTTL+time.Second-1)/time.Second))
		return err
	})
	return grant, asked, err
}

// nominate returns a leadership that has a lease, but has yet to be elected.
func (s *Store) nominate(ctx context.Context, advertise string) (*Leadership, error) {
	grant, asked, err := s.grant(ctx)
	if err != nil {
		return nil, err
	}
	l := &Leadership{store: s, keys: s.keys, address: advertise, lease: grant.ID, released: make(chan struct{})}
	l.ctx, l.end = context.WithCancelCause(s.ctx)
	s.latest.Store(l)
	go l.holdLease(asked, time.Duration(grant.TTL)*time.Second) // etcd may grant more than was asked
	return l, nil
}

// claim takes the seat if it is vacant. It goes by whose lease holds the key afterwards, so it
// wins even if the reply to its first try was lost, and never with a lease that is gone.
func (l *Leadership) claim(ctx context.Context, vacant clientv3.Cmp) (won bool, err error) {
	take := append([]clientv3.Op{
		l.keys.dropUncommitted(), // again, in case a leader has come and gone since
		clientv3.OpDelete(l.keys.key(volunteerNames), clientv3.WithPrefix()),
		clientv3.OpPut(l.keys.key(leaderName), l.address, clientv3.WithLease(l.lease)),
	}, l.keys.readStanding()...)
	resp, err := l.store.txn(ctx, l.store.asking(), clientv3.OpTxn([]clientv3.Cmp{vacant}, take, l.keys.readStanding()))
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	found := standingIn(resp)
	if found.seat.lease != l.lease {
		return false, nil
	}
	l.sequence = found.sequence
	l.fence.Store(found.seat.created)
	return true, nil
}

// revoke ends a lease, and with it the election key that it holds.
func (s *Store) revoke(ctx context.Context, lease clientv3.LeaseID) error {
	return s.retry(ctx, s.asking(), func(ctx context.Context, m member) error {
		_, err := m.lease.Revoke(ctx, lease)
		if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return nil
		}
		return err
	})
}
