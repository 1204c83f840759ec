package store

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/catalog"
)

const (
	mib = 1 << 20
	// waitLimit is enough for a loaded machine and the race detector. A test that passes waits far less.
	waitLimit = 2 * time.Minute
	// shortLease is for a test that waits for a lease to run out. It outlasts a stall of a busy machine.
	shortLease = 8 * time.Second
)

// testTiming is patient enough for a busy machine. A test that waits for a timeout shortens it.
var testTiming = timing{attempt: 15 * time.Second, ask: time.Minute, write: time.Minute, resign: 15 * time.Second, poll: 50 * time.Millisecond}

var (
	errBroken = status.Error(codes.Unavailable, "the connection broke")
	errKilled = status.Error(codes.PermissionDenied, "the process was killed") // a code that is not retried
)

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, waitLimit, 5*time.Millisecond, what)
}

func openStore(t testing.TB, cfg Config, times timing, dial ...grpc.DialOption) *Store {
	t.Helper()
	s, err := open(t.Context(), cfg, times, dial...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// config has a lease that outlasts any test, so that only the test decides when it ends.
func (c *cluster) config() Config {
	return Config{Endpoints: c.endpoints, LeaseTTL: time.Hour, QuotaBytes: c.quota}
}

func (c *cluster) open(dial ...grpc.DialOption) *Store {
	return openStore(c.t, c.config(), testTiming, dial...)
}

func lead(t testing.TB, s *Store) *Leadership {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	defer cancel()
	l, err := s.Campaign(ctx, "daemon")
	require.NoError(t, err)
	return l
}

// campaignUntilAnswered is for a store with so little patience that it may take a slow etcd for a dead one.
func campaignUntilAnswered(t testing.TB, s *Store) (l *Leadership, err error) {
	t.Helper()
	eventually(t, "etcd answers", func() bool {
		l, err = s.Campaign(t.Context(), "daemon")
		return !errors.Is(err, ErrNoQuorum)
	})
	return l, err
}

// A fault stands between a store and etcd. It may send the request, or not, and answer as it likes.
type fault func(ctx context.Context, request any, send func() error) error

// A wire joins a store to etcd.
type wire struct {
	fault atomic.Pointer[fault] // sees every call but watches and renewals
	cut   atomic.Bool           // stops every call
}

func (w *wire) set(f fault) { w.fault.Store(&f) }
func (w *wire) heal()       { w.fault.Store(nil) }

func (w *wire) options() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithChainUnaryInterceptor(w.call), grpc.WithChainStreamInterceptor(w.stream)}
}

func (w *wire) call(ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption,
) error {
	if w.cut.Load() {
		return errBroken
	}
	send := func() error { return invoke(ctx, method, request, reply, conn, opts...) }
	if f := w.fault.Load(); f != nil {
		return (*f)(ctx, request, send)
	}
	return send()
}

func (w *wire) stream(ctx context.Context, desc *grpc.StreamDesc,
	conn *grpc.ClientConn, method string, start grpc.Streamer, opts ...grpc.CallOption,
) (grpc.ClientStream, error) {
	if w.cut.Load() {
		<-ctx.Done()
	}
	return start(ctx, desc, conn, method, opts...)
}

// onTxn applies f to transactions, which it numbers from 1, and passes other calls.
func onTxn(f func(ctx context.Context, n int, txn *pb.TxnRequest, send func() error) error) fault {
	var count atomic.Int32
	return func(ctx context.Context, request any, send func() error) error {
		if txn, ok := request.(*pb.TxnRequest); ok {
			return f(ctx, int(count.Add(1)), txn, send)
		}
		return send()
	}
}

// killAfter lets n transactions reach etcd. The last gets no reply, and no call is sent after it.
func killAfter(n int) fault {
	var left atomic.Int32
	left.Store(int32(n))
	return func(_ context.Context, request any, send func() error) error {
		if left.Load() <= 0 {
			return errKilled
		}
		err := send()
		if _, ok := request.(*pb.TxnRequest); ok && left.Add(-1) == 0 {
			return errKilled
		}
		return err
	}
}

func record(key, value string) catalog.Record { return catalog.Record{Key: key, Value: []byte(value)} }

func put(records ...catalog.Record) catalog.Write { return catalog.Write{Puts: records} }

// noise returns size bytes that depend on the seed.
func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(data)
	return data
}

func manyRecords(count, size, seed int) []catalog.Record {
	records := make([]catalog.Record, count)
	for i := range records {
		records[i] = catalog.Record{Key: fmt.Sprintf("job/%06d", i), Value: noise(seed+i, size)}
	}
	return records
}

// applied is the oracle: the records after w, sorted.
func applied(before []catalog.Record, w catalog.Write) []catalog.Record {
	gone := map[string]bool{}
	for _, key := range w.Deletes {
		gone[key] = true
	}
	for _, r := range w.Puts {
		gone[r.Key] = true
	}
	after := slices.DeleteFunc(slices.Clone(before), func(r catalog.Record) bool { return gone[r.Key] })
	return slices.SortedFunc(slices.Values(append(after, w.Puts...)),
		func(a, b catalog.Record) int { return strings.Compare(a.Key, b.Key) })
}

// requireRecords does not print the values, which may be megabytes long.
func requireRecords(t testing.TB, l *Leadership, want ...catalog.Record) {
	t.Helper()
	got, err := l.Load(t.Context())
	require.NoError(t, err)
	require.Equal(t, len(want), len(got), "number of records")
	for i := range want {
		require.Equal(t, want[i].Key, got[i].Key)
		require.True(t, bytes.Equal(want[i].Value, got[i].Value), "the value of %s", want[i].Key)
	}
}

func commitAsync(t testing.TB, l *Leadership, w catalog.Write) <-chan error {
	result := make(chan error, 1)
	go func() { result <- l.Commit(t.Context(), w) }()
	return result
}

func awaitEnd(t testing.TB, l *Leadership) error {
	t.Helper()
	eventually(t, "the leadership ends", func() bool { return l.Err() != nil })
	<-l.Done()
	return l.Err()
}
