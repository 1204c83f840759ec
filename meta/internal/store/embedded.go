package store

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/gofrs/flock"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
)

// embeddedLeaseTTL is long because no one else could take over: a pause need not cost the seat.
const embeddedLeaseTTL = 24 * time.Hour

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
	if err := checkFiles(dir); err != nil {
		return errors.CombineErrors(err, lock.Close())
	}
	server, err := startServer(ctx, etcdDir(dir), s.assumedQuota, s.log)
	if err != nil {
		err = errors.WithHint(errors.Wrapf(err, "starting the embedded etcd in %s", dir),
			"Check the folder's permissions and free space, and the limits on memory. If its files are damaged, see 'metad restore --help'.")
		return errors.CombineErrors(err, lock.Close())
	}
	client := v3client.New(server)
	s.etcd = &backend{
		client: client,
		members: []member{{
			kv:         client,
			lease:      client,
			status:     func(ctx context.Context) (*clientv3.StatusResponse, error) { return client.Status(ctx, "") },
			defragment: func(context.Context) error { return server.Defragment() }, // the client's panics
		}},
		close: func() error {
			_ = client.Close() // without a connection, it always reports that it was canceled
			server.Stop()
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
