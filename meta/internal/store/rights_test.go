package store

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// withUser turns authentication on, and returns the settings of a user that has only metad's prefix.
func (c *cluster) withUser() Config {
	must := func(_ any, err error) { require.NoError(c.t, err) }
	ctx := c.t.Context()
	for _, name := range []string{"root", "metad"} {
		must(c.admin.UserAdd(ctx, name, "secret"))
		must(c.admin.RoleAdd(ctx, name))
		must(c.admin.UserGrantRole(ctx, name, name))
	}
	must(c.admin.RoleGrantPermission(ctx, "metad", "/metad/", "/metad0", clientv3.PermissionType(clientv3.PermReadWrite)))
	must(c.admin.AuthEnable(ctx))
	cfg := c.config()
	cfg.Username, cfg.Password = "metad", "secret"
	return cfg
}

// refuse has calls with a request of type R fail, for as long as the result is true.
func refuse[R any](w *wire, with error) *atomic.Bool {
	var refusing atomic.Bool
	refusing.Store(true)
	w.set(func(_ context.Context, request any, send func() error) error {
		if _, ok := request.(R); ok && refusing.Load() {
			return with
		}
		return send()
	})
	return &refusing
}

func TestASizeThatEtcdKeepsForRootIsUnknown(t *testing.T) {
	t.Parallel()
	var w wire
	refusing := refuse[*pb.StatusRequest](&w, rpctypes.ErrGRPCPermissionDenied)
	s := startCluster(t, 1, 0).open(w.options()...)
	health := s.Health()
	require.NoError(t, health.Err)
	require.Zero(t, health.SizeBytes)
	require.Len(t, health.Warnings, 1)
	require.Regexp(t, "size is unknown.*permission denied.*root", health.Warnings[0])

	refusing.Store(false)
	eventually(t, "the size is known", func() bool { return s.Health().SizeBytes > 0 && len(s.Health().Warnings) == 0 })
	refusing.Store(true)
	eventually(t, "the old size is forgotten", func() bool { return s.Health().SizeBytes == 0 })
}

func TestACompactionThatIsRefusedIsAWarning(t *testing.T) {
	t.Parallel()
	var w wire
	refusing := refuse[*pb.CompactionRequest](&w, rpctypes.ErrGRPCPermissionDenied)
	cfg := startCluster(t, 1, 0).config()
	cfg.Compact = true
	s := openStore(t, cfg, testTiming, w.options()...)
	lead(t, s)
	eventually(t, "there is a warning", func() bool { return len(s.Health().Warnings) == 1 })
	require.Regexp(t, "could not compact etcd.*permission denied.*root.*--auto-compaction-retention", s.Health().Warnings[0])

	refusing.Store(false)
	eventually(t, "the warning is gone", func() bool { return len(s.Health().Warnings) == 0 })
}

func TestUpkeepThatNeedsRootIsAWarning(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 0)
	cfg := c.withUser()
	cfg.Compact = true
	s := openStore(t, cfg, testTiming)
	if s.Health().SizeBytes == 0 {
		t.Skip("this etcd keeps its size for root, so metad never finds a defragmentation due")
	}
	s.reclaim(t.Context())
	require.Regexp(t, "could not defragment etcd.*permission denied.*root", s.Health().Warnings)
}

func TestAnOldEtcdsWordForAStaleTokenLeadsToALogin(t *testing.T) {
	t.Parallel()
	var w wire
	s := openStore(t, startCluster(t, 1, 0).withUser(), testTiming, w.options()...)
	l := lead(t, s)
	var loggedIn atomic.Bool
	w.set(func(_ context.Context, request any, send func() error) error {
		if _, login := request.(*pb.AuthenticateRequest); login {
			loggedIn.Store(true)
		} else if !loggedIn.Load() {
			return status.Error(codes.Unknown, "auth: revision in header is old")
		}
		return send()
	})
	require.NoError(t, l.Commit(t.Context(), put(record("k", "v"))))
}
