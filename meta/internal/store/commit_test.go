package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/catalog"
)

func TestCheckpointIsOneTransaction(t *testing.T) {
	t.Parallel()
	var w wire
	l := lead(t, startCluster(t, 1, 0).open(w.options()...))
	requireRecords(t, l)
	var sent atomic.Int32
	w.set(onTxn(func(_ context.Context, _ int, _ *pb.TxnRequest, send func() error) error {
		sent.Add(1)
		return send()
	}))
	for _, count := range []int{0, 1, nestWidth, nestWidth + 1, 128, 2500, maxBatchEdits} {
		records := manyRecords(count, 16, count)
		require.NoError(t, l.Commit(t.Context(), put(records...)))
		require.EqualValues(t, 1, sent.Swap(0), "transactions for %d records", count)
		requireRecords(t, l, records...)
	}
}

func TestAnySizeFitsAStockEtcd(t *testing.T) {
	t.Parallel()
	longKeys := manyRecords(400, 0, 0)
	for i := range longKeys {
		longKeys[i].Key += strings.Repeat("k", maxKeyBytes-len(longKeys[i].Key))
	}
	for name, records := range map[string][]catalog.Record{
		"20,000 records": manyRecords(20_000, 40, 1),
		"50 MiB":         append(manyRecords(300, 100<<10, 2), catalog.Record{Key: "large", Value: noise(3, 21*mib)}),
		"longest keys":   longKeys,
	} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t, 1, 0)
			s := c.open()
			require.NoError(t, lead(t, s).Commit(t.Context(), put(records...)))
			require.NoError(t, s.Close())

			l := lead(t, c.open())
			requireRecords(t, l, records...)
			var erase catalog.Write
			for _, r := range records {
				erase.Deletes = append(erase.Deletes, r.Key)
			}
			require.NoError(t, l.Commit(t.Context(), erase))
			require.Equal(t, []string{leaderName, sequenceName}, c.names())
		})
	}
}

// Values grow and shrink across the size at which they are cut into parts, under keys that sort on
// both sides of the store's own and look like its parts, while leaders come and go.
func TestRandomWritesMatchTheOracle(t *testing.T) {
	t.Parallel()
	s := openStore(t, Config{DataDir: t.TempDir()}, testTiming)
	l := lead(t, s)
	keys := []string{"A", "a", "a/000001-of-000002", "\xff/"}
	sizes := []int{0, 10, 10, maxPlainValue, maxPlainValue + 1, 2*maxPlainValue + 1}
	random := rand.New(rand.NewPCG(1, 2))
	var want []catalog.Record
	for step := range 25 {
		var w catalog.Write
		for _, key := range keys {
			switch random.IntN(5) {
			case 0:
				w.Deletes = append(w.Deletes, key)
			case 1, 2:
				w.Puts = append(w.Puts, catalog.Record{Key: key, Value: noise(step, sizes[random.IntN(len(sizes))])})
			}
		}
		require.NoError(t, l.Commit(t.Context(), w))
		want = applied(want, w)
		switch random.IntN(3) {
		case 0:
			requireRecords(t, l, want...)
		case 1:
			l.Resign()
			l = lead(t, s)
		}
	}
	requireRecords(t, l, want...)
}

func TestMalformedWriteChangesNothing(t *testing.T) {
	t.Parallel()
	s := openStore(t, Config{DataDir: t.TempDir()}, testTiming)
	for message, w := range map[string]catalog.Write{
		"has no key":    put(record("a", ""), record("", "")),
		"is reserved":   {Puts: manyRecords(1, 1, 1), Deletes: []string{leaderName}},
		"appears twice": {Puts: manyRecords(2*maxBatchEdits, 1, 1), Deletes: []string{"job/007000"}},
		"is longer":     put(record(strings.Repeat("k", maxKeyBytes+1), "")),
	} {
		l := lead(t, s)
		require.ErrorContains(t, l.Commit(t.Context(), w), message)
		require.ErrorContains(t, l.Err(), message)
	}
	requireRecords(t, lead(t, s))
}

// stagedChange returns some records, and a write over them that takes three batches.
func stagedChange() (before []catalog.Record, w catalog.Write) {
	before = []catalog.Record{record("dropped", "1"), record("grows", "2"), record("kept", "3"), record("last", "4")}
	w = put(catalog.Record{Key: "grows", Value: noise(1, 2*mib+mib/2)}, record("last", "new"))
	w.Deletes = []string{"dropped"}
	return before, w
}

const (
	stagedTxns  = 5 // two stage, one commits and two apply
	commitPoint = 3
)

func TestCrashLeavesOldOrNewAndNoDebris(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	before, change := stagedChange()
	for crash := range stagedTxns + 1 {
		var w wire
		l := lead(t, c.open(w.options()...))
		require.NoError(t, l.Commit(t.Context(), put(before...)))
		w.set(killAfter(crash))
		require.Error(t, l.Commit(t.Context(), change), "crash after %d transactions", crash)
		c.expire(l)

		// The next leader crashes too, after the first transaction that it has to finish.
		if crash >= commitPoint && crash < stagedTxns {
			var w wire
			l := lead(t, c.open(w.options()...))
			w.set(killAfter(1))
			_, err := l.Load(t.Context())
			require.Error(t, err)
			c.expire(l)
		}

		l = lead(t, c.open())
		want, own := before, []string{leaderName, sequenceName}
		if crash >= commitPoint {
			want = applied(before, change)
			own = append(own, part{"grows", 1, 3}.name(), part{"grows", 2, 3}.name(), part{"grows", 3, 3}.name())
		}
		requireRecords(t, l, want...)
		require.ElementsMatch(t, own, slices.DeleteFunc(c.names(), func(name string) bool { return name[0] != '_' }))
		l.Resign()
	}
}

func TestUnknownOutcomesApplyOnce(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	before, change := stagedChange()
	for _, reaches := range []bool{true, false} {
		var w wire
		s := c.open(w.options()...)
		w.set(onTxn(func(_ context.Context, n int, _ *pb.TxnRequest, send func() error) error {
			if n%2 == 0 {
				return send()
			}
			if reaches {
				_ = send()
			}
			return status.FromContextError(context.DeadlineExceeded).Err()
		}))
		l := lead(t, s)
		require.NoError(t, l.Commit(t.Context(), put(before...)))
		start := c.sequence()
		require.NoError(t, l.Commit(t.Context(), change))
		require.EqualValues(t, stagedTxns, c.sequence()-start)
		requireRecords(t, l, applied(before, change)...)
		require.NoError(t, s.Health().Err)
		l.Resign()
	}
}

func (c *cluster) sequence() int64 {
	resp, err := c.admin.Get(c.t.Context(), "/metad//"+sequenceName)
	require.NoError(c.t, err)
	return resp.Kvs[0].Version
}

// deliver hands etcd a transaction that was held up on its way.
func (c *cluster) deliver(txn *pb.TxnRequest) {
	_, err := pb.NewKVClient(c.admin.ActiveConnection()).Txn(c.t.Context(), txn)
	require.NoError(c.t, err)
}

func TestLateCopyDoesNotUndoALaterWrite(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	var w wire
	times := testTiming
	times.attempt = 50 * time.Millisecond
	l := lead(t, openStore(t, c.config(), times, w.options()...))
	var late *pb.TxnRequest
	w.set(onTxn(func(ctx context.Context, n int, txn *pb.TxnRequest, send func() error) error {
		if n > 1 {
			return send()
		}
		late = txn
		<-ctx.Done()
		return status.FromContextError(ctx.Err()).Err()
	}))
	require.NoError(t, l.Commit(t.Context(), put(record("k", "first"))))
	require.NoError(t, l.Commit(t.Context(), put(record("k", "second"))))
	c.deliver(late)
	requireRecords(t, l, record("k", "second"))
	require.NoError(t, l.Commit(t.Context(), put(record("k", "third"))))
}

func TestFailedWriteCannotLandAfterTheNextLoad(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	var w wire
	s := c.open(w.options()...)
	l := lead(t, s)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var late *pb.TxnRequest
	w.set(onTxn(func(_ context.Context, _ int, txn *pb.TxnRequest, _ func() error) error {
		late = txn
		cancel()
		return errBroken
	}))
	require.ErrorIs(t, l.Commit(ctx, put(record("k", "late"))), context.Canceled)
	require.ErrorIs(t, l.Err(), context.Canceled)

	w.heal()
	next := lead(t, s)
	requireRecords(t, next)
	c.deliver(late)
	requireRecords(t, next)
}

func TestFailingMemberIsLeftAlone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	var failing atomic.Pointer[grpc.ClientConn]
	var failures atomic.Int32
	failFirstUsed := grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any,
		conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
	) error {
		if _, ok := request.(*pb.TxnRequest); ok && (failing.CompareAndSwap(nil, conn) || failing.Load() == conn) {
			failures.Add(1)
			return errBroken
		}
		return invoke(ctx, method, request, reply, conn, opts...)
	})
	cfg := c.config()
	cfg.Endpoints = slices.Repeat(c.endpoints, 3) // three connections stand for three members
	l := lead(t, openStore(t, cfg, testTiming, failFirstUsed))
	for range 10 {
		require.NoError(t, l.Commit(t.Context(), put(record("k", "v"))))
	}
	require.EqualValues(t, 1, failures.Load())
}

func TestCommitGivesUpAndSaysWhy(t *testing.T) {
	t.Parallel()
	var w wire
	s := startCluster(t, 1, 0).open(w.options()...)
	l := lead(t, s)
	requireRecords(t, l)
	s.timing.write = 100 * time.Millisecond
	w.set(onTxn(func(context.Context, int, *pb.TxnRequest, func() error) error { return errBroken }))
	err := l.Commit(t.Context(), put(record("k", "v")))
	require.ErrorIs(t, err, ErrNoQuorum)
	require.ErrorContains(t, err, "the connection broke")
	require.ErrorIs(t, l.Err(), ErrNoQuorum)
}

func TestACallThatIsNeverTriedIsNoSuccess(t *testing.T) {
	t.Parallel()
	s := openStore(t, Config{DataDir: t.TempDir()}, testTiming)
	err := s.retry(t.Context(), policy{patience: 0}, func(context.Context, member) error { return errKilled })
	require.ErrorIs(t, err, ErrNoQuorum)
}

func TestLoadOutlivesACompaction(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	var w wire
	l := lead(t, c.open(w.options()...))
	records := manyRecords(10, 10, 1)
	require.NoError(t, l.Commit(t.Context(), put(records...)))
	var pages atomic.Int32
	w.set(func(ctx context.Context, request any, send func() error) error {
		if page, ok := request.(*pb.RangeRequest); ok && page.Revision > 0 && pages.Add(1) == 2 {
			resp, err := c.admin.Put(ctx, "/elsewhere", "")
			require.NoError(t, err)
			_, err = c.admin.Compact(ctx, resp.Header.Revision)
			require.NoError(t, err)
		}
		return send()
	})
	requireRecords(t, l, records...)
	require.Greater(t, pages.Load(), int32(3), "one round takes three pages")
}

func TestLoadNamesWhatIsDamaged(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	l := lead(t, c.open())
	for name, message := range map[string]string{
		part{"job/7", 2, 3}.name(): `"job/7" has 1 of its 3 parts`,
		partNames + "job/7/x":      `"_part/job/7/x" does not name a part`,
		stagedName(0):              `"/metad//_staged/000000" does not decode`,
	} {
		_, err := c.admin.Put(t.Context(), "/metad//"+name, "junk")
		require.NoError(t, err)
		_, err = l.Load(t.Context())
		require.ErrorContains(t, err, message)
		_, err = c.admin.Delete(t.Context(), "/metad//"+name)
		require.NoError(t, err)
	}
}

func BenchmarkCommit(b *testing.B) {
	for _, where := range []string{"embedded", "loopback"} {
		for _, shape := range []struct{ count, size int }{{1, 1024}, {2500, 16}, {20_000, 40}, {500, 100 << 10}} {
			b.Run(fmt.Sprintf("%s/%dx%dB", where, shape.count, shape.size), func(b *testing.B) {
				cfg := Config{DataDir: b.TempDir(), Compact: true}
				if where == "loopback" {
					cfg.Endpoints = startCluster(b, 1, 0).endpoints
				}
				s := openStore(b, cfg, defaultTiming)
				l, w := lead(b, s), put(manyRecords(shape.count, shape.size, 1)...)
				var worst time.Duration
				var largest int64
				for b.Loop() {
					start := time.Now()
					require.NoError(b, l.Commit(b.Context(), w))
					worst, largest = max(worst, time.Since(start)), max(largest, s.Health().SizeBytes)
				}
				b.ReportMetric(worst.Seconds()*1000, "worst-ms")
				b.ReportMetric(float64(largest)/mib, "peak-MiB")
			})
		}
	}
}
