package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A Daemon is one that is live on an external etcd, be it the leader or a standby.
type Daemon struct {
	Address string
	// Format is the newest that it reads.
	Format int
}

// Attend has Daemons list this daemon until ctx ends, or until one lease after its death. It is a
// best effort that rides out any trouble with etcd. The embedded etcd has one daemon, and no list.
func (s *Store) Attend(ctx context.Context, d Daemon) {
	ctx, cancel := within(ctx, s.ctx)
	defer cancel()
	for !s.embedded && ctx.Err() == nil {
		if err := s.attend(ctx, d); ctx.Err() == nil {
			s.attendTrouble.set(err)
		}
		sleep(ctx, s.timing.poll/10)
	}
}

// attend returns when its lease may be gone, and why.
func (s *Store) attend(ctx context.Context, d Daemon) error {
	grant, _, err := s.grant(ctx)
	if err != nil {
		return err
	}
	key := s.keys.key(fmt.Sprintf("%s%016x", daemonNames, grant.ID))
	_, err = s.do(ctx, s.asking(), clientv3.OpPut(key, fmt.Sprintf("%d %s", d.Format, d.Address), clientv3.WithLease(grant.ID)))
	for err == nil {
		s.attendTrouble.set(nil)
		sleep(ctx, time.Duration(grant.TTL)*time.Second/renewalsPerTTL)
		err = s.retry(ctx, s.asking(), func(ctx context.Context, m member) error {
			_, err := m.lease.KeepAliveOnce(ctx, grant.ID)
			return err
		})
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timing.resign)
	defer cancel()
	_ = s.revoke(leaving, grant.ID) // or else it expires
	return err
}

// Daemons returns those that attend now.
func (s *Store) Daemons(ctx context.Context) ([]Daemon, error) {
	ctx, cancel := within(ctx, s.ctx)
	defer cancel()
	resp, err := s.do(ctx, s.asking(), clientv3.OpGet(s.keys.key(daemonNames), clientv3.WithPrefix()))
	if err != nil {
		return nil, errors.Wrap(err, "listing the daemons")
	}
	var daemons []Daemon
	for _, kv := range resp.Get().Kvs {
		number, address, _ := strings.Cut(string(kv.Value), " ")
		format, _ := strconv.Atoi(number) // one that does not say reads nothing
		daemons = append(daemons, Daemon{Address: address, Format: format})
	}
	return daemons, nil
}
