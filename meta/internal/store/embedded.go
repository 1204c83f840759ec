package store

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
	"go.etcd.io/bbolt"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// embeddedLeaseTTL is long because no one else could take over: a pause need not cost the seat.
const embeddedLeaseTTL = 24 * time.Hour

// etcd preallocates two log segments, and has no setting for their size but this variable.
func init() { wal.SegmentSizeBytes = 4 << 20 }

func etcdDir(dataDir string) string { return filepath.Join(dataDir, "etcd") }

// Exists reports whether a data directory may hold an embedded store. If not, Open would make one.
func Exists(dataDir string) bool {
	_, err := os.Stat(etcdDir(dataDir))
	return !errors.Is(err, os.ErrNotExist)
}

func (s *Store) openEmbedded(ctx context.Context, dir string) error {
	s.embedded, s.maintains, s.leaseTTL = true, true, embeddedLeaseTTL
	lock, err := lockDir(dir)
	if err != nil {
		return err
	}
	server, err := startEtcd(ctx, embeddedConfig(etcdDir(dir), s.assumedQuota, s.log))
	if err != nil {
		return errors.CombineErrors(errors.Wrapf(err, "starting the embedded etcd in %s", dir), lock.Close())
	}
	client := v3client.New(server.Server)
	s.etcd = &backend{
		client: client,
		members: []member{{
			kv:         client,
			lease:      client,
			status:     func(ctx context.Context) (*clientv3.StatusResponse, error) { return client.Status(ctx, "") },
			defragment: func(context.Context) error { return server.Server.Defragment() }, // the client's panics
		}},
		close: func() error {
			_ = client.Close() // without a connection, it always reports that it was canceled
			server.Close()
			return lock.Close()
		},
	}

	// The lock proves that whoever holds the seat is dead.
	stale, err := s.readSeat(ctx)
	if err == nil && !stale.vacant() {
		err = s.revoke(ctx, stale.lease)
	}
	s.seat.Store(&seat{revision: stale.revision})
	return errors.Wrap(err, "clearing the last election")
}

// lockDir keeps a second etcd out of dir, where it would block for ever and say nothing.
func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, errors.Wrap(err, "creating the data directory")
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, errors.Wrap(err, "locking the data directory")
	}
	if !locked {
		return nil, errors.WithHint(errors.Errorf("the data directory %s is %w", dir, ErrInUse),
			"Stop that process, or choose another directory.")
	}
	return lock, nil
}

func embeddedConfig(dir string, quota int64, log *slog.Logger) *embed.Config {
	cfg := embed.NewConfig()
	cfg.Dir = dir
	cfg.QuotaBackendBytes = quota
	cfg.ListenPeerUrls, cfg.ListenClientUrls = nil, nil
	cfg.TickMs, cfg.ElectionMs = 10, 100 // a lone member has no one to wait for

	// Raft's log, on disk and in memory, is counted in entries, and ours can be over 1 MiB each.
	// No follower will ever need to catch up from it.
	cfg.SnapshotCount, cfg.SnapshotCatchUpEntries = 500, 1
	cfg.MaxWalFiles, cfg.MaxSnapFiles = 2, 2
	// Compaction must outrun the writes, in steps too short to hold one up.
	cfg.CompactionBatchLimit, cfg.CompactionSleepInterval = 2000, time.Millisecond

	// Only the reason for ending the process gets through. etcd logs errors even on a healthy
	// start, and those that matter come back from its calls.
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	core := zapcore.NewCore(encoder, zapcore.AddSync(etcdLog{log}), zapcore.PanicLevel)
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(core))
	return cfg
}

type etcdLog struct{ log *slog.Logger }

func (e etcdLog) Write(line []byte) (int, error) {
	e.log.Error("embedded etcd", "error", strings.TrimSpace(string(line)))
	return len(line), nil
}

func startEtcd(ctx context.Context, cfg *embed.Config) (*embed.Etcd, error) {
	if err := checkDatabase(datadir.ToBackendFileName(cfg.Dir)); err != nil {
		return nil, err
	}
	server, err := embed.StartEtcd(cfg)
	if err != nil {
		return nil, err
	}
	select {
	case <-server.Server.ReadyNotify():
		return server, nil
	case <-server.Server.StopNotify():
		err = errors.New("it stopped before it was ready")
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	server.Close()
	return nil, err
}

// checkDatabase reports a file that does not open, over which etcd would panic.
func checkDatabase(file string) error {
	if info, err := os.Stat(file); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil // etcd creates it
	}
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return errors.Wrapf(err, "opening %s", file)
	}
	return db.Close()
}
