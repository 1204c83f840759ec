package store

import (
	"cmp"
	"context"
	"fmt"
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
	// It is 0 if it is unknown.
	SizeBytes, QuotaBytes int64
	// Err is why writes cannot succeed now, or nil. It is ErrNoSpace or ErrNoQuorum, unless etcd
	// refuses this daemon outright.
	Err error
	// Warnings say what does not stop writes yet, but needs an operator.
	Warnings []string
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
	for _, t := range []*trouble{&s.sizeTrouble, &s.upkeep.compacting, &s.upkeep.defragmenting, &s.upkeep.disarming} {
		if err := t.get(); err != nil {
			h.Warnings = append(h.Warnings, strings.TrimSpace(fmt.Sprintf("%s: %v. %s", t.what, err, errors.FlattenHints(err))))
		}
	}
	return h
}

// A trouble is the error that keeps one activity from succeeding. It logs when one begins.
type trouble struct {
	log  *slog.Logger
	what string // what the error means for metad
	mu   sync.Mutex
	err  error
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
		t.log.Warn(t.what, "error", err.Error(), "hint", errors.FlattenHints(err))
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
		return usage{}, s.nameForRoot(err, "This version of etcd tells its size only to a user with the role root. Watch the size by etcd's own metrics.")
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
	usages, errs := make([]usage, len(s.etcd.members)), make([]error, len(s.etcd.members))
	var asks sync.WaitGroup
	for i, m := range s.etcd.members {
		asks.Go(func() { usages[i], errs[i] = s.usageOf(ctx, m) })
	}
	asks.Wait()
	if ctx.Err() != nil {
		return
	}
	fullest, err := slices.MaxFunc(usages, func(a, b usage) int { return cmp.Compare(a.size, b.size) }), cmp.Or(errs...)
	switch {
	case fullest.size > 0:
		s.usage.Store(&fullest)
		s.sizeTrouble.set(nil)
		s.memberTrouble.set(err)
	case errors.Is(err, ErrNoQuorum) && s.usage.Load().size > 0:
		s.memberTrouble.set(err) // it may only be busy, so the last figures stand
	default:
		s.usage.Store(&usage{quota: s.assumedQuota})
		s.sizeTrouble.set(err)
	}
}
