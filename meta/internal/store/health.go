package store

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Health is what the store last learned of etcd.
type Health struct {
	// SizeBytes is what counts against QuotaBytes on the fullest member: history and free pages too.
	SizeBytes, QuotaBytes int64
	// Err is why writes cannot succeed now, or nil. It is ErrNoSpace or ErrNoQuorum, unless etcd
	// refuses this daemon outright.
	Err error
}

// NearQuota reports whether four fifths of the quota are used.
func (h Health) NearQuota() bool { return h.QuotaBytes > 0 && h.SizeBytes >= h.QuotaBytes/5*4 }

// Health never blocks. Its Err is set for as long as a Commit is retrying.
func (s *Store) Health() Health {
	u := s.usage.Load()
	h := Health{SizeBytes: u.size, QuotaBytes: u.quota, Err: cmp.Or(s.writeTrouble.get(), s.readTrouble.get())}
	if h.Err == nil && u.alarm {
		h.Err = s.noSpace()
	}
	return h
}

// A trouble is the error that keeps one activity from succeeding. It logs when one begins.
type trouble struct {
	log *slog.Logger
	mu  sync.Mutex
	err error
}

func (t *trouble) get() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

func (t *trouble) set(err error) {
	t.mu.Lock()
	began := t.err == nil && err != nil
	t.err = err
	t.mu.Unlock()
	if began {
		t.log.Warn("trouble with etcd", "error", err.Error(), "hint", errors.FlattenHints(err))
	}
}

// usage is how full a member is.
type usage struct {
	size, inUse, quota int64
	alarm              bool // etcd takes no writes until this is disarmed
}

func (s *Store) usageOf(ctx context.Context, m member) (usage, error) {
	var status *clientv3.StatusResponse
	err := s.attempt(ctx, s.timing.attempt, func(ctx context.Context) (err error) {
		status, err = m.status(ctx)
		return err
	})
	if err != nil {
		return usage{}, err
	}
	u := usage{size: status.DbSize, inUse: status.DbSizeInUse, quota: s.assumedQuota}
	if status.DbSizeQuota > 0 { // etcd tells from version 3.6
		u.quota = status.DbSizeQuota
	}
	u.alarm = slices.ContainsFunc(status.Errors, func(e string) bool {
		return strings.Contains(e, etcdserverpb.AlarmType_NOSPACE.String())
	})
	return u, nil
}

// measure keeps the usage of the fullest member that answers. Alarms are shared by all members.
func (s *Store) measure(ctx context.Context) {
	usages := make([]usage, len(s.etcd.members))
	var asks sync.WaitGroup
	for i, m := range s.etcd.members {
		asks.Go(func() { usages[i], _ = s.usageOf(ctx, m) })
	}
	asks.Wait()
	if fullest := slices.MaxFunc(usages, func(a, b usage) int { return cmp.Compare(a.size, b.size) }); fullest.size > 0 {
		s.usage.Store(&fullest)
	}
}
