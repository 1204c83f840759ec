package store

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	minHistoryBytes  = 4 << 20  // less is not worth a compaction
	minFreeBytes     = 32 << 20 // less is not worth a defragmentation
	revisionOverhead = 64       // about what etcd stores beside a key and its value
	upkeepTimeout    = time.Minute
)

// upkeep is the state of compaction and defragmentation, neither of which etcd does by itself.
type upkeep struct {
	history atomic.Int64  // about how many bytes were written since the last compaction
	wake    chan struct{} // says that a compaction is due

	running     sync.Mutex
	nextReclaim time.Time
	compacted   bool // whether the last compaction succeeded

	compacting, defragmenting, disarming trouble
}

// compactionDue keeps history in proportion to the live data, all of which a compaction reads.
func (u usage) compactionDue(history int64) bool {
	return history > min(max(minHistoryBytes, u.inUse/4), u.quota/16)
}

// defragmentationDue is rarely true: it stalls a member while the live data is copied, and etcd
// reuses free pages anyway. It pays after a burst, when much of the file is free.
func (u usage) defragmentationDue() bool {
	free := u.size - u.inUse
	near := Health{SizeBytes: u.size, QuotaBytes: u.quota}.NearQuota()
	return free > max(minFreeBytes, u.inUse) || near && free > u.size/4
}

// wrote counts a batch towards the next compaction.
func (s *Store) wrote(b batch) {
	size := len(s.keys) + len(sequenceName) + revisionOverhead
	for _, e := range b {
		size += len(s.keys) + len(e.Name) + len(e.Value) + revisionOverhead
	}
	if history := s.upkeep.history.Add(int64(size)); s.maintains && s.usage.Load().compactionDue(history) {
		select {
		case s.upkeep.wake <- struct{}{}:
		default:
		}
	}
}

// inheritHistory assumes the worst of what earlier leaders left, lest short terms never compact.
func (s *Store) inheritHistory() { s.upkeep.history.Store(s.usage.Load().inUse) }

// maintain keeps Health's figures current and, while this daemon leads and may, etcd small.
func (s *Store) maintain() {
	for {
		select {
		case <-time.After(s.timing.poll):
		case <-s.upkeep.wake:
		case <-s.ctx.Done():
			return
		}
		s.measure(s.ctx)
		if l := s.latest.Load(); !s.maintains || l == nil || !l.elected() || l.Err() != nil {
			continue
		}
		if s.usage.Load().alarm {
			s.reclaim(s.ctx)
		} else {
			s.tidy(s.ctx)
		}
	}
}

// tidy compacts and defragments as far as they are due.
func (s *Store) tidy(ctx context.Context) {
	if !s.upkeep.running.TryLock() {
		return
	}
	defer s.upkeep.running.Unlock()
	// An external etcd may refuse. It is asked until it agrees, so that the warning comes at once, and goes at once.
	if !s.embedded && !s.upkeep.compacted || s.usage.Load().compactionDue(s.upkeep.history.Load()) {
		s.note(ctx, &s.upkeep.compacting, s.compact(ctx))
	}
	if s.usage.Load().defragmentationDue() {
		s.defragment(ctx, usage.defragmentationDue)
	} else {
		s.upkeep.defragmenting.set(nil)
	}
	s.upkeep.disarming.set(nil) // there is no alarm, so an operator has seen to it
}

// reclaim frees all it can of a full etcd, if metad may, and lets writes in again. The alarm
// outlives the lack of space, so it must be disarmed; if space is still short, the next write
// raises it again.
func (s *Store) reclaim(ctx context.Context) {
	if !s.maintains || !s.upkeep.running.TryLock() {
		return
	}
	defer s.upkeep.running.Unlock()
	start := time.Now()
	if start.Before(s.upkeep.nextReclaim) {
		return
	}
	s.note(ctx, &s.upkeep.compacting, s.compact(ctx))
	s.defragment(ctx, func(usage) bool { return true })
	s.note(ctx, &s.upkeep.disarming, s.disarm(ctx))
	s.measure(ctx)
	// An etcd that is full of live data must not spend all its time being defragmented.
	s.upkeep.nextReclaim = time.Now().Add(time.Since(start))
}

// compact discards all history, and waits until it is gone.
func (s *Store) compact(ctx context.Context) error {
	s.upkeep.history.Store(0)
	err := s.attempt(ctx, upkeepTimeout, func(ctx context.Context) error {
		now, err := s.etcd.client.Get(ctx, s.keys.key(leaderName))
		if err != nil {
			return err
		}
		_, err = s.etcd.client.Compact(ctx, now.Header.Revision, clientv3.WithCompactPhysical())
		return err
	})
	if errors.Is(err, rpctypes.ErrCompacted) {
		err = nil
	}
	s.upkeep.compacted = err == nil
	return err
}

// defragment shrinks the members that answer and are due, one at a time, so that a quorum serves on.
func (s *Store) defragment(ctx context.Context, due func(usage) bool) {
	var failure error
	for _, m := range s.etcd.members {
		if u, err := s.usageOf(ctx, m); err == nil && due(u) {
			failure = cmp.Or(s.attempt(ctx, upkeepTimeout, m.defragment), failure)
		}
	}
	s.note(ctx, &s.upkeep.defragmenting, failure)
}

// disarm clears the alarms for lack of space, and leaves any other.
func (s *Store) disarm(ctx context.Context) error {
	return s.attempt(ctx, s.timing.ask, func(ctx context.Context) error {
		list, err := s.etcd.client.AlarmList(ctx)
		if err != nil {
			return err
		}
		for _, alarm := range list.Alarms {
			if alarm.Alarm != etcdserverpb.AlarmType_NOSPACE {
				continue
			}
			if _, err := s.etcd.client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm)); err != nil {
				return err
			}
		}
		return nil
	})
}

// note keeps how a step of upkeep ended, for Health and the log.
func (s *Store) note(ctx context.Context, step *trouble, err error) {
	const hint = "Give --etcd-user the role root, or leave out --compact-etcd and start etcd with --auto-compaction-retention."
	switch {
	case err == nil:
		step.set(nil)
	case ctx.Err() == nil:
		step.set(s.nameForRoot(err, hint))
	}
}
