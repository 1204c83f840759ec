package store

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// volunteerTTL is in seconds, and is the least that etcd grants by default.
	volunteerTTL = 2
	// headStart is how long other daemons leave a vacant seat to a volunteer.
	headStart = 500 * time.Millisecond
)

// Volunteer has Volunteers list this daemon for the next two seconds, or until a daemon is elected. A volunteer
// gets a vacant seat ahead of others. It is a best effort, whose failure is logged.
func (s *Store) Volunteer(ctx context.Context, address string) {
	ctx, cancel := within(ctx, s.ctx)
	defer cancel()
	err := s.retry(ctx, s.asking(), func(ctx context.Context, m member) error {
		grant, err := m.lease.Grant(ctx, volunteerTTL)
		if err == nil {
			_, err = m.kv.Put(ctx, s.keys.key(volunteerNames+address), address, clientv3.WithLease(grant.ID))
		}
		return err
	})
	if ctx.Err() == nil {
		s.volunteerTrouble.set(err)
	}
}

// Volunteers returns the addresses of the daemons that have just volunteered, in order.
func (s *Store) Volunteers(ctx context.Context) ([]string, error) {
	if s.embedded {
		return nil, nil
	}
	ctx, cancel := within(ctx, s.ctx)
	defer cancel()
	resp, err := s.do(ctx, s.asking(), s.keys.readVolunteers())
	if err != nil {
		return nil, errors.Wrap(err, "listing the volunteers")
	}
	return addressesIn(resp.Get().Kvs), nil
}

func (k keyspace) readVolunteers() clientv3.Op {
	return clientv3.OpGet(k.key(volunteerNames), clientv3.WithPrefix())
}

func addressesIn(kvs []*mvccpb.KeyValue) (addresses []string) {
	for _, kv := range kvs {
		addresses = append(addresses, string(kv.Value))
	}
	return addresses
}

// deferTo gives the volunteers their head start at a vacant seat, unless this daemon is one of them.
func (s *Store) deferTo(ctx context.Context, volunteers []string, own string, vacant seat) {
	if len(volunteers) > 0 && !slices.Contains(volunteers, own) {
		ctx, cancel := context.WithTimeout(ctx, headStart)
		defer cancel()
		s.awaitChange(ctx, vacant)
	}
}
