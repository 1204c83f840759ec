package store

import (
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/metad/metad/catalog"
)

// fill has another tenant rewrite one key until its history fills the quota.
func fill(t *testing.T, client *clientv3.Client) {
	t.Helper()
	value := string(noise(1, 128<<10))
	eventually(t, "etcd is full", func() bool {
		_, err := client.Put(t.Context(), "/tenant", value)
		return err != nil
	})
}

// rescue does what the hint of ErrNoSpace tells an operator to do.
func (c *cluster) rescue() {
	ctx := c.t.Context()
	resp, err := c.admin.Get(ctx, "any")
	require.NoError(c.t, err)
	_, err = c.admin.Compact(ctx, resp.Header.Revision, clientv3.WithCompactPhysical())
	require.NoError(c.t, err)
	_, err = c.admin.Defragment(ctx, c.endpoints[0])
	require.NoError(c.t, err)
	_, err = c.admin.AlarmDisarm(ctx, &clientv3.AlarmMember{})
	require.NoError(c.t, err)
}

func TestFullQuotaWaitsForTheOperator(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2*mib)
	s := c.open()
	l := lead(t, s)
	require.False(t, s.Health().NearQuota())
	fill(t, c.admin)

	records := manyRecords(200, 10, 1) // enough to be nested
	result := commitAsync(t, l, put(records...))
	eventually(t, "the commit is retrying", func() bool { return s.writeTrouble.get() != nil })
	eventually(t, "the size is known", func() bool { return s.Health().NearQuota() })
	require.ErrorIs(t, s.Health().Err, ErrNoSpace)
	require.EqualValues(t, 2*mib, s.Health().QuotaBytes)

	cfg, times := c.config(), testTiming
	cfg.Prefix, times.ask = "/other", time.Second
	_, err := campaignUntilAnswered(t, openStore(t, cfg, times))
	require.ErrorIs(t, err, ErrNoSpace)
	require.Contains(t, errors.FlattenHints(err), "alarm disarm")
	require.Empty(t, result, "an answer from a full etcd")

	c.rescue()
	require.NoError(t, <-result)
	requireRecords(t, l, records...)
	eventually(t, "the trouble is over", func() bool { return s.Health().Err == nil && !s.Health().NearQuota() })
}

func TestFullQuotaIsReclaimed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 2*mib)
	cfg, unwatched := c.config(), testTiming
	cfg.Compact, unwatched.poll = true, time.Hour
	s := openStore(t, cfg, unwatched)

	fill(t, c.admin)
	l := lead(t, s) // by a campaign
	fill(t, c.admin)
	require.NoError(t, l.Commit(t.Context(), put(record("k", "v")))) // by a commit
	require.NoError(t, s.Close())

	l = lead(t, openStore(t, cfg, testTiming))
	raiseAlarm(t, c.admin, c.endpoints[0])
	eventually(t, "an idle leader disarms the alarm", func() bool {
		list, err := c.admin.AlarmList(t.Context())
		return err == nil && len(list.Alarms) == 0
	})
	requireRecords(t, l, record("k", "v"))
}

func raiseAlarm(t *testing.T, client *clientv3.Client, endpoint string) {
	status, err := client.Status(t.Context(), endpoint)
	require.NoError(t, err)
	_, err = pb.NewMaintenanceClient(client.ActiveConnection()).Alarm(t.Context(), &pb.AlarmRequest{
		Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_NOSPACE, MemberID: status.Header.MemberId,
	})
	require.NoError(t, err)
}

func TestWriteLargerThanTheQuotaDoesNotWedgeTheStore(t *testing.T) {
	t.Parallel()
	cfg := Config{DataDir: t.TempDir(), QuotaBytes: 4 * mib}
	s := openStore(t, cfg, testTiming)
	l := lead(t, s)
	require.NoError(t, l.Commit(t.Context(), put(record("k", "v"))))
	result := commitAsync(t, l, put(catalog.Record{Key: "large", Value: noise(1, 20*mib)}))
	eventually(t, "the store is full", func() bool { return errors.Is(s.Health().Err, ErrNoSpace) })
	require.NoError(t, s.Close())
	require.Error(t, <-result)

	l = lead(t, openStore(t, cfg, testTiming))
	require.NoError(t, l.Commit(t.Context(), put(record("more", "v"))))
	requireRecords(t, l, record("k", "v"), record("more", "v"))
}

func TestDebrisIsDroppedWhileNoOneCanLead(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 4*mib)
	times := testTiming
	times.ask = time.Second
	s := openStore(t, c.config(), times)
	l, err := campaignUntilAnswered(t, s)
	require.NoError(t, err)
	result := commitAsync(t, l, put(catalog.Record{Key: "large", Value: noise(1, 40*mib)}))
	eventually(t, "etcd is full", func() bool { return errors.Is(s.Health().Err, ErrNoSpace) })
	l.Resign()
	require.ErrorIs(t, <-result, ErrNotLeader)
	require.Contains(t, c.names(), stagedName(0))

	_, err = campaignUntilAnswered(t, s)
	require.ErrorIs(t, err, ErrNoSpace)
	require.Equal(t, []string{sequenceName}, c.names(), "an operator's compaction can now free the space")
}

// Ten thousand checkpoints write too little to need a compaction. These commits are the bytes of 600,000.
func TestEmbeddedStoreStaysBounded(t *testing.T) {
	t.Parallel()
	s := openStore(t, Config{DataDir: t.TempDir()}, testTiming)
	l := lead(t, s)
	const commits, size = 2000, 32 << 10
	value := noise(1, size)
	var largest int64
	for i := range commits {
		require.NoError(t, l.Commit(t.Context(), put(catalog.Record{Key: strconv.Itoa(i % 4), Value: value})))
		largest = max(largest, s.Health().SizeBytes)
	}
	require.Greater(t, largest, int64(mib))
	require.Less(t, largest, int64(commits*size/2))
}

func TestEmbeddedStoreShrinksAfterABurst(t *testing.T) {
	t.Parallel()
	s := openStore(t, Config{DataDir: t.TempDir()}, testTiming)
	l := lead(t, s)
	var erase catalog.Write
	for _, r := range manyRecords(minFreeBytes/mib+4, mib, 1) {
		require.NoError(t, l.Commit(t.Context(), put(r)))
		erase.Deletes = append(erase.Deletes, r.Key)
	}
	eventually(t, "the store is large", func() bool { return s.Health().SizeBytes > minFreeBytes })
	require.NoError(t, l.Commit(t.Context(), erase))
	filler := put(catalog.Record{Key: "k", Value: noise(1, 128<<10)})
	eventually(t, "the store is small", func() bool {
		return l.Commit(t.Context(), filler) == nil && s.Health().SizeBytes < minFreeBytes/2
	})
}
