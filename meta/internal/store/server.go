package store

import (
	"context"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// readyTimeout is how long an etcd that has read its files may take to apply the end of its log.
const readyTimeout = time.Minute

// etcd preallocates two log segments of 64 MB, and has no setting for their size but this variable. A program
// that runs another etcd can set it first, so that it does not change under that one.
var shrinkSegments = sync.OnceFunc(func() {
	if wal.SegmentSizeBytes == 64_000_000 {
		wal.SegmentSizeBytes = 4 << 20
	}
})

// serverConfig describes a lone member with no sockets. etcd's package embed would fill it in, but importing
// that puts pprof on the program's default HTTP mux.
func serverConfig(dir string, quota int64, log *zap.Logger) config.ServerConfig {
	// These are etcd's defaults. Nothing listens on the URLs, but the member's id is derived from them.
	const name = "default"
	peer := types.MustNewURLs([]string{"http://localhost:2380"})
	return config.ServerConfig{
		Name: name, PeerURLs: peer, ClientURLs: types.MustNewURLs([]string{"http://localhost:2379"}),
		InitialPeerURLsMap: types.URLsMap{name: peer}, InitialClusterToken: "etcd-cluster", NewCluster: true,
		MaxTxnOps: 128, MaxRequestBytes: 1536 << 10, BackendFreelistType: bbolt.FreelistMapType,
		AuthToken: "simple", BcryptCost: 10, TokenTTL: 300,
		WarningApplyDuration: 100 * time.Millisecond, WarningUnaryRequestDuration: 300 * time.Millisecond,
		DowngradeCheckTime: 5 * time.Second, V2Deprecation: config.V2DeprDefault,
		PreVote: true, InitialElectionTickAdvance: true,
		ServerFeatureGate: features.NewDefaultServerFeatureGate(name, nil),

		DataDir: dir, QuotaBackendBytes: quota, Logger: log,
		TickMs: 10, ElectionTicks: 10, // a lone member has no one to wait for

		// Raft's log, on disk and in memory, is counted in entries, and ours can be over 1 MiB each.
		// No follower will ever need to catch up from it.
		SnapshotCount: 500, SnapshotCatchUpEntries: 1,
		MaxWALFiles: 2, MaxSnapFiles: 2,
		// Compaction must outrun the writes, in steps too short to hold one up.
		CompactionBatchLimit: 2000, CompactionSleepInterval: time.Millisecond,
	}
}

// A fatalLog gets the line that etcd logs just before it panics or ends the process. Nothing else gets
// through: etcd logs errors even on a healthy start, and those that matter come back from its calls.
type fatalLog struct {
	log     *slog.Logger
	running atomic.Bool
	failed  chan error // gets the line until etcd is running
}

func (f *fatalLog) logger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(f), zapcore.PanicLevel))
}

func (f *fatalLog) Write(line []byte) (int, error) {
	text := strings.TrimSpace(string(line))
	if !f.running.Load() {
		f.fail(errors.New(text))
		runtime.Goexit() // A start that fails is an error for the caller, and must not end the process.
	}
	f.log.Error("embedded etcd", "error", text)
	return len(line), nil
}

func (f *fatalLog) fail(err error) {
	select {
	case f.failed <- err:
	default:
	}
}

// startServer returns once etcd serves.
func startServer(ctx context.Context, dir string, quota int64, log *slog.Logger) (*etcdserver.EtcdServer, error) {
	shrinkSegments()
	fatal := &fatalLog{log: log, failed: make(chan error, 1)}
	loaded := make(chan *etcdserver.EtcdServer, 1)
	go func() {
		if server, err := loadServer(serverConfig(dir, quota, fatal.logger())); err != nil {
			fatal.fail(err)
		} else {
			loaded <- server
		}
	}()
	var server *etcdserver.EtcdServer
	select {
	case server = <-loaded:
	case err := <-fatal.failed:
		return nil, err
	}

	var err error
	select {
	case <-server.ReadyNotify():
		fatal.running.Store(true)
		return server, nil
	case err := <-fatal.failed:
		return nil, err // stopping could wait for the goroutine that is gone
	case <-server.StopNotify():
		err = errors.New("it stopped before it was ready")
	case <-time.After(readyTimeout):
		err = errors.Newf("it was not ready after %v", readyTimeout)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	server.Stop()
	return nil, err
}

func loadServer(cfg config.ServerConfig) (server *etcdserver.EtcdServer, err error) {
	defer recoverInto(&err)
	if server, err = etcdserver.NewServer(cfg); err == nil {
		server.Start()
	}
	return server, err
}
