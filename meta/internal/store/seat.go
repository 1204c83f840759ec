package store

import (
	"context"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A seat is the election key as it was at one revision.
type seat struct {
	revision int64
	created  int64 // the key's create revision, or 0 if no one leads
	lease    clientv3.LeaseID
	address  string
}

func seatOf(revision int64, kvs []*mvccpb.KeyValue) seat {
	if len(kvs) == 0 {
		return seat{revision: revision}
	}
	return seat{revision, kvs[0].CreateRevision, clientv3.LeaseID(kvs[0].Lease), string(kvs[0].Value)}
}

func (s seat) vacant() bool { return s.created == 0 }

// A standing is who leads, and how many transactions leaders have made.
type standing struct {
	seat     seat
	sequence int64
}

// readStanding returns the operations that end a transaction whose response goes to standingIn.
func (k keyspace) readStanding() []clientv3.Op {
	return []clientv3.Op{clientv3.OpGet(k.key(leaderName)), clientv3.OpGet(k.key(sequenceName))}
}

func standingIn(resp *clientv3.TxnResponse) standing {
	reads := resp.Responses[len(resp.Responses)-2:]
	found := standing{seat: seatOf(resp.Header.Revision, reads[0].GetResponseRange().Kvs)}
	if kvs := reads[1].GetResponseRange().Kvs; len(kvs) > 0 {
		found.sequence = kvs[0].Version
	}
	return found
}

// Leader returns the address that the current leader advertises. It never blocks. While etcd is
// out of reach it gives the last leader known.
func (s *Store) Leader() (address string, ok bool) {
	seen, own := s.seat.Load(), s.latest.Load()
	// A daemon knows of its own rise and fall before the watch tells it.
	if own != nil && own.elected() && own.Err() == nil {
		return own.address, true
	}
	if seen.vacant() || own != nil && seen.lease == own.lease && own.Err() != nil {
		return "", false
	}
	return seen.address, true
}

func (s *Store) readSeat(ctx context.Context) (seat, error) {
	resp, err := s.do(ctx, s.asking(), clientv3.OpGet(s.keys.key(leaderName)))
	if err != nil {
		return seat{}, err
	}
	return seatOf(resp.Get().Header.Revision, resp.Get().Kvs), nil
}

// awaitChange returns when the seat may have changed, and after one poll at the latest. Callers
// then read it again, so a watch that is compacted, cut off or silent costs only that wait.
func (s *Store) awaitChange(ctx context.Context, from seat) {
	_ = s.attempt(clientv3.WithRequireLeader(ctx), s.timing.poll, func(ctx context.Context) error {
		resp := <-s.etcd.client.Watch(ctx, s.keys.key(leaderName), clientv3.WithRev(from.revision+1))
		if ctx.Err() == nil && resp.CompactRevision == 0 {
			s.watchTrouble.set(resp.Err())
		}
		if len(resp.Events) == 0 {
			sleep(ctx, s.timing.poll/10) // a watch that keeps failing must not spin
		}
		return nil
	})
}

// followSeat keeps Leader current. Its reads need a quorum, so they are also Health's probe.
func (s *Store) followSeat() {
	for {
		s.awaitChange(s.ctx, *s.seat.Load())
		seen, err := s.readSeat(s.ctx)
		if s.ctx.Err() != nil {
			return
		}
		s.readTrouble.set(err)
		if err != nil {
			sleep(s.ctx, s.timing.poll/10)
			continue
		}
		s.seat.Store(&seen)
		if own := s.latest.Load(); own != nil {
			own.check(seen)
		}
	}
}
