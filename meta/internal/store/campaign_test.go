package store

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/errgroup"
)

func awaitLeader(t *testing.T, s *Store, want string) {
	t.Helper()
	eventually(t, fmt.Sprintf("the leader is %q", want), func() bool {
		address, ok := s.Leader()
		return address == want && ok == (want != "")
	})
}

func TestStandbyTakesOverAfterResign(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	watchOnly := testTiming
	watchOnly.poll = time.Hour
	first, second := openStore(t, c.config(), watchOnly), openStore(t, c.config(), watchOnly)
	old, err := first.Campaign(t.Context(), "first")
	require.NoError(t, err)
	require.NoError(t, old.Commit(t.Context(), put(record("k", "v"))))
	awaitLeader(t, second, "first")
	address, _ := c.open().Leader()
	require.Equal(t, "first", address, "a store knows the leader as soon as it is open")
	_, err = first.Campaign(t.Context(), "first")
	require.ErrorContains(t, err, "already leads")

	short, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = second.Campaign(short, "second")
	require.ErrorIs(t, err, context.DeadlineExceeded)

	var next *Leadership
	var standby errgroup.Group
	standby.Go(func() (err error) {
		next, err = second.Campaign(t.Context(), "second")
		return err
	})
	old.Resign()
	address, _ = first.Leader()
	require.NotEqual(t, "first", address)
	require.NoError(t, standby.Wait())
	awaitLeader(t, first, "second")
	require.ErrorIs(t, old.Commit(t.Context(), put(record("k", "stale"))), ErrNotLeader)
	requireRecords(t, next, record("k", "v"))

	require.NoError(t, second.Close())
	awaitLeader(t, first, "")
}

func TestRivalsLeadOneAtATime(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	const rivals, terms = 4, 5
	var group errgroup.Group
	for range rivals {
		s := c.open()
		group.Go(func() error {
			for range terms {
				if err := countOneTerm(t.Context(), s); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	requireRecords(t, lead(t, c.open()), record("terms", strconv.Itoa(rivals*terms)))
}

func countOneTerm(ctx context.Context, s *Store) error {
	l, err := s.Campaign(ctx, "rival")
	if err != nil {
		return err
	}
	defer l.Resign()
	value, _, err := s.Get(ctx, "terms")
	if err != nil {
		return err
	}
	terms, _ := strconv.Atoi(string(value))
	return l.Commit(ctx, put(record("terms", strconv.Itoa(terms+1))))
}

func TestFrozenLeaderIsFencedOut(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	for _, successorWrites := range []bool{false, true} {
		var w wire
		blind := testTiming
		blind.attempt = time.Minute
		old := lead(t, openStore(t, c.config(), blind, w.options()...))
		require.NoError(t, old.Commit(t.Context(), put(record("k", "old"))))

		// Only its write wakes, so it is etcd that must refuse it.
		frozen, wake := make(chan struct{}), make(chan struct{})
		w.set(func(_ context.Context, request any, send func() error) error {
			if _, ok := request.(*pb.TxnRequest); !ok {
				return errBroken
			}
			close(frozen)
			<-wake
			return send()
		})
		result := commitAsync(t, old, put(record("k", "stale")))
		<-frozen
		c.expire(old)
		next, want := lead(t, c.open()), record("k", "old")
		if successorWrites { // which leaves the sequence where the frozen write would have put it
			want = record("k", "new")
			require.NoError(t, next.Commit(t.Context(), put(want)))
		}
		close(wake)
		require.ErrorIs(t, <-result, ErrNotLeader)
		require.ErrorIs(t, old.Err(), ErrNotLeader)
		requireRecords(t, next, want)
		next.Resign()
		w.heal()
	}
}

func TestIdleLeaderLearnsThatItsKeyIsGone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	l := lead(t, c.open())
	_, err := c.admin.Delete(t.Context(), "/metad//"+leaderName)
	require.NoError(t, err)
	require.ErrorIs(t, awaitEnd(t, l), ErrNotLeader)
	_, err = l.Load(t.Context())
	require.ErrorIs(t, err, ErrNotLeader)
}

func TestCampaignDoesNotWinWithARevokedLease(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	var w wire
	s := c.open(w.options()...)
	var revoked *Leadership
	w.set(onTxn(func(_ context.Context, n int, _ *pb.TxnRequest, send func() error) error {
		if n == 2 { // the claim
			revoked = s.latest.Load()
			c.expire(revoked)
		}
		return send()
	}))
	l := lead(t, s)
	require.NotEqual(t, revoked.lease, l.lease)
	require.NoError(t, l.Commit(t.Context(), put(record("k", "v"))))
}

func TestALongLeaseGetsLongerToBeGivenBack(t *testing.T) {
	for ttl, want := range map[time.Duration]time.Duration{0: time.Second, 3 * time.Second: time.Second, 9 * time.Second: 3 * time.Second, time.Hour: 5 * time.Second} {
		require.Equal(t, want, timingFor(ttl).resign, ttl)
	}
}

func TestResignNeedsNoEtcd(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	var w wire
	times := testTiming
	times.resign = defaultTiming.resign
	s := openStore(t, c.config(), times, w.options()...)
	l := lead(t, s)
	requireRecords(t, l)
	w.set(func(context.Context, any, func() error) error { return errBroken })
	result := commitAsync(t, l, put(record("k", "v")))
	eventually(t, "Health names the trouble", func() bool { return errors.Is(s.Health().Err, ErrNoQuorum) })
	l.Resign()
	require.ErrorIs(t, <-result, ErrNotLeader)
	require.Contains(t, c.names(), leaderName)

	w.heal()
	requireRecords(t, lead(t, s)) // without waiting an hour for its own lease
}

func TestLeaseIsHeldWhileAliveAndRunsOutAfter(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	cfg, times := c.config(), testTiming
	cfg.LeaseTTL, times.resign = shortLease, time.Millisecond // it ends cut off from etcd
	var w wire
	l := lead(t, openStore(t, cfg, times, w.options()...))
	select {
	case <-l.Done():
		require.NoError(t, l.Err())
	case <-time.After(cfg.LeaseTTL + time.Second/2):
	}
	require.NoError(t, l.Commit(t.Context(), put(record("k", "v"))))

	w.cut.Store(true)
	requireRecords(t, lead(t, c.open()), record("k", "v"))
	require.ErrorIs(t, awaitEnd(t, l), ErrNoQuorum)
}

func TestQuorumLostAndRegained(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 0)
	times := testTiming
	times.attempt, times.ask = 500*time.Millisecond, 2*time.Second
	s, standby := openStore(t, c.config(), times), openStore(t, c.config(), times)
	l, err := campaignUntilAnswered(t, s)
	require.NoError(t, err)
	c.stop(0)
	require.NoError(t, l.Commit(t.Context(), put(record("a", "two of three"))))

	c.stop(1)
	result := commitAsync(t, l, put(record("b", "one of three")))
	_, err = standby.Campaign(t.Context(), "standby")
	require.ErrorIs(t, err, ErrNoQuorum)
	require.NotEmpty(t, errors.GetAllHints(err))
	for _, store := range []*Store{s, standby} {
		eventually(t, "Health names the trouble", func() bool { return errors.Is(store.Health().Err, ErrNoQuorum) })
	}
	require.Empty(t, result, "an answer without a quorum")

	c.start(0)
	require.NoError(t, <-result)
	eventually(t, "the trouble is over", func() bool { return s.Health().Err == nil && standby.Health().Err == nil })
	l.Resign()
	l, err = campaignUntilAnswered(t, standby)
	require.NoError(t, err)
	requireRecords(t, l, record("a", "two of three"), record("b", "one of three"))
}
