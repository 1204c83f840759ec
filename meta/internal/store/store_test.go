package store

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.uber.org/goleak"

	"github.com/metad/metad/catalog"
)

// victimDir makes the test binary a daemon that leads on that directory until it is killed.
const victimDir = "METAD_TEST_VICTIM_DIR"

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimDir); dir != "" {
		panic(leadUntilKilled(dir))
	}
	shrinkSegments() // before any etcd runs
	// The members of a cluster leave HTTP connections to each other behind. The store makes none.
	goleak.VerifyTestMain(m,
		goleak.IgnoreAnyFunction("net/http.(*persistConn).readLoop"),
		goleak.IgnoreAnyFunction("net/http.(*persistConn).writeLoop"),
		goleak.IgnoreAnyFunction("net/http.(*connReader).backgroundRead"),
		goleak.IgnoreAnyFunction("net/http.(*conn).serve"))
}

func leadUntilKilled(dir string) error {
	ctx := context.Background()
	s, err := Open(ctx, Config{DataDir: dir})
	if err != nil {
		return err
	}
	l, err := s.Campaign(ctx, "victim")
	if err != nil {
		return err
	}
	if err := l.Commit(ctx, put(record("k", "v"))); err != nil {
		return err
	}
	fmt.Println("committed")
	_, err = os.Stdin.Read(make([]byte, 1)) // returns if the test dies first
	return err
}

// It runs alone, since a child holds the ports and file locks of other tests until it has started.
func TestEmbeddedStoreSurvivesAKill(t *testing.T) {
	dir := t.TempDir()
	victim := exec.CommandContext(t.Context(), os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), victimDir+"="+dir), os.Stderr
	_, err := victim.StdinPipe()
	require.NoError(t, err)
	stdout, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	_, err = fmt.Fscanf(stdout, "committed\n")
	require.NoError(t, err)

	_, err = Open(t.Context(), Config{DataDir: dir})
	require.ErrorIs(t, err, ErrInUse)
	require.ErrorContains(t, err, dir)

	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	var logs strings.Builder
	s := openStore(t, Config{DataDir: dir, Logger: slog.New(slog.NewTextHandler(&logs, nil))}, testTiming)
	_, led := s.Leader()
	require.False(t, led)
	requireRecords(t, lead(t, s), record("k", "v"))
	require.NoError(t, s.Close())
	require.Empty(t, logs.String())
}

func TestOpenRefusesBadConfigs(t *testing.T) {
	t.Parallel()
	dir, file := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for message, cfg := range map[string]Config{
		"data directory or etcd endpoints": {},
		"two slashes":                      {DataDir: dir, Prefix: "/a//b"},
		"TTL -1s is negative":              {DataDir: dir, LeaseTTL: -time.Second},
		"-1 bytes is negative":             {DataDir: dir, QuotaBytes: -1},
		"not a directory":                  {DataDir: file},
		"endpoint is empty":                {Endpoints: []string{""}},
		"and a password":                   {Endpoints: []string{freeURL(t)}, Username: "metad"},
	} {
		_, err := Open(t.Context(), cfg)
		require.ErrorContains(t, err, message)
	}
	require.NoDirExists(t, dir)
}

func TestOpenNamesAnUnreachableEtcd(t *testing.T) {
	t.Parallel()
	endpoint, times := freeURL(t), testTiming
	times.ask = 100 * time.Millisecond
	var err error
	eventually(t, "a dial has failed within that time", func() bool {
		_, err = open(t.Context(), Config{Endpoints: []string{endpoint}}, times)
		return !strings.Contains(fmt.Sprint(err), "deadline exceeded")
	})
	require.ErrorIs(t, err, ErrNoQuorum)
	require.ErrorContains(t, err, endpoint)
	require.ErrorContains(t, err, "connection refused")
	require.NotContains(t, err.Error(), "rpc error")

	_, err = open(t.Context(), Config{Endpoints: []string{endpoint}, Username: "metad", Password: "secret"}, times)
	require.ErrorIs(t, err, ErrNoQuorum)
}

func TestUserNeedsOnlyItsPrefix(t *testing.T) {
	t.Parallel()
	ctx, cfg := t.Context(), startCluster(t, 1, 0).withUser()
	cfg.Password = "mistyped"
	_, err := Open(ctx, cfg)
	require.ErrorContains(t, err, "authentication failed")
	require.NotErrorIs(t, err, ErrNoQuorum)

	cfg.Password = "secret"
	var logins atomic.Int32
	var w wire
	w.set(func(_ context.Context, request any, send func() error) error {
		if _, ok := request.(*pb.AuthenticateRequest); ok {
			logins.Add(1)
		}
		return send()
	})
	s := openStore(t, cfg, testTiming, w.options()...)
	l, records := lead(t, s), manyRecords(200, 10, 1)
	require.NoError(t, l.Commit(ctx, put(records...)))
	requireRecords(t, l, records...)
	require.NotEqual(t, s.Health().SizeBytes > 0, len(s.Health().Warnings) > 0, "etcd tells its size, or there is a warning")

	renewed := make(chan time.Time, 2)
	l.renew(time.Minute, renewed)
	require.EqualValues(t, 1, logins.Load(), "calls, watches and renewals share a token")

	s.login.token.Store(new("expired.1"))
	l.renew(time.Minute, renewed)
	require.NoError(t, l.Commit(ctx, put(record("k", "v"))))
	require.Len(t, renewed, 2)
	require.EqualValues(t, 2, logins.Load(), "and one login replaces it")
}

func TestPrefixesAreApart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	prefixes := []string{"/metad", "/metad2", "/metad/other", "/metad/_staged", "/"}
	own := func(prefix string) []catalog.Record {
		return []catalog.Record{record("/k", prefix), record("k", prefix), record("other//k", prefix)}
	}
	var leaders []*Leadership
	for _, prefix := range prefixes {
		cfg := c.config()
		cfg.Prefix = prefix
		l := lead(t, openStore(t, cfg, testTiming))
		require.NoError(t, l.Commit(t.Context(), put(own(prefix)...)))
		leaders = append(leaders, l)
	}
	for i, l := range leaders {
		requireRecords(t, l, own(prefixes[i])...)
	}
	plain, err := c.admin.Get(t.Context(), "/metad//k")
	require.NoError(t, err)
	require.Equal(t, "/metad", string(plain.Kvs[0].Value))
}

func TestGetNeedsNoLeadership(t *testing.T) {
	t.Parallel()
	s := openStore(t, Config{DataDir: t.TempDir()}, testTiming)
	l := lead(t, s)
	large := catalog.Record{Key: "job/1", Value: noise(1, maxPlainValue+1)}
	require.NoError(t, l.Commit(t.Context(), put(record("format", "1"), large)))
	l.Resign()

	value, found, err := s.Get(t.Context(), "format")
	require.NoError(t, err)
	require.True(t, found)
	require.Equal(t, "1", string(value))
	_, found, err = s.Get(t.Context(), "job")
	require.NoError(t, err)
	require.False(t, found)
	_, _, err = s.Get(t.Context(), large.Key)
	require.ErrorContains(t, err, "too large")

	require.NoError(t, s.Close())
	_, _, err = s.Get(t.Context(), "format")
	require.ErrorIs(t, err, errClosed)
}
