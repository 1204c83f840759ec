package state

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/cache"
	"github.com/metad/metad/compute/state/internal/storage"
)

const (
	defaultMemory = 64 << 20
	// unusedMinutes is how long the cache keeps a vnode that nothing runs or warms.
	unusedMinutes = 10
	// maxCompactions is how many fragments are compacted at a time.
	maxCompactions = 2
)

// Config describes a Store. It needs either Dir or URL.
type Config struct {
	// Dir is a folder that all workers share. It is made if need be.
	Dir string
	// URL is a bucket that all workers share, as SCHEME://BUCKET/PREFIX?OPTIONS. The options are
	// those of the scheme's driver.
	URL string
	// CacheDir is where the node keeps its own working copy, which a later process can reuse.
	// Losing it loses nothing. By default it is a temporary folder, which Close deletes.
	CacheDir string
	// Memory is about how many bytes of state the node keeps in memory: 64 MiB by default.
	Memory int64
	// Logger is slog's default, if nil.
	Logger *slog.Logger
}

// Store is a node's access to the state of one cluster. It is safe for concurrent use.
type Store struct {
	storage     *storage.Storage
	cache       *cache.Cache
	memory      *budget
	log         *slog.Logger
	compactions chan struct{} // It has an element for each one in progress.

	closed   context.Context
	close    context.CancelFunc
	starting sync.Mutex // It keeps a task from starting while Close waits.
	tasks    sync.WaitGroup
}

// Open opens the shared storage and the node's cache. The context bounds only the opening.
func Open(ctx context.Context, config Config) (*Store, error) {
	log, memory := cmp.Or(config.Logger, slog.Default()), cmp.Or(config.Memory, defaultMemory)
	if memory < 0 {
		return nil, errors.New("the state store's memory cannot be negative")
	}
	shared, err := openStorage(ctx, config, log)
	if err != nil {
		return nil, err
	}
	local, err := cache.Open(config.CacheDir, memory/3, log)
	if err != nil {
		_ = shared.Close()
		return nil, errors.Wrap(err, "the cache folder")
	}
	s := &Store{storage: shared, cache: local, memory: &budget{limit: memory - memory/3}, log: log, compactions: make(chan struct{}, maxCompactions)}
	s.closed, s.close = context.WithCancel(context.Background())
	s.start(s.closed, s.expireUnused)
	return s, nil
}

func openStorage(ctx context.Context, config Config, log *slog.Logger) (*storage.Storage, error) {
	switch {
	case (config.Dir == "") == (config.URL == ""):
		return nil, errors.New("state needs either a folder or a URL, and not both")
	case config.URL != "":
		bucket, err := storage.OpenBucket(ctx, config.URL, log)
		return bucket, errors.Wrap(err, "the state URL")
	default:
		folder, err := storage.OpenFolder(config.Dir, log)
		return folder, errors.Wrap(err, "the state folder")
	}
}

// Close stops the store's own work, and releases the cache. Calls that come later fail.
func (s *Store) Close() error {
	s.starting.Lock()
	s.close()
	s.starting.Unlock()
	s.tasks.Wait()
	return errors.Join(s.cache.Close(), s.storage.Close())
}

// Forget deletes the folder CLUSTER/FRAGMENT, which has all of a fragment's state. Call it from Engine.Forget.
func (s *Store) Forget(ctx context.Context, cluster string, fragment compute.FragmentID) error {
	return s.storage.RemoveAll(ctx, fmt.Sprintf("%s/%d", cluster, fragment))
}

// WriteFile makes or replaces a file of the engine's own in the shared storage, such as a source's
// offsets. The name is a path with slashes; CLUSTER/FRAGMENT/keyed is the store's. The file is
// durable on return, but until then a reader may see part of it.
func (s *Store) WriteFile(ctx context.Context, name string, data []byte) error {
	return s.storage.Write(ctx, name, func() io.Reader { return bytes.NewReader(data) })
}

// ReadFile returns a file in the shared storage. If there is none, the error is fs.ErrNotExist.
func (s *Store) ReadFile(ctx context.Context, name string) ([]byte, error) {
	return s.storage.ReadAll(ctx, name, 0, -1)
}

// List returns, in order, the files in the shared storage whose names begin with a prefix,
// and have no slash after it.
func (s *Store) List(ctx context.Context, prefix string) ([]string, error) {
	entries, err := s.storage.List(ctx, prefix)
	var names []string
	for _, e := range entries {
		if !e.Folder {
			names = append(names, e.Name)
		}
	}
	slices.Sort(names)
	return names, err
}

// Remove deletes files from the shared storage. One that is already gone is no error.
func (s *Store) Remove(ctx context.Context, names ...string) error {
	return s.storage.Remove(ctx, names...)
}

// Failing returns the error of a request to the shared storage that is being tried again now, or nil.
// With it, a Store is a compute.RetryingStorage.
func (s *Store) Failing() error { return s.storage.Failing() }

// Path returns a file's name as a user would look for it, with the folder or the bucket.
func (s *Store) Path(name string) string { return s.storage.Path(name) }

func (s *Store) expireUnused(ctx context.Context) error {
	for minutes := time.Tick(time.Minute); ; {
		select {
		case <-minutes:
			if err := s.cache.Expire(unusedMinutes); err != nil {
				s.log.Warn("unused state cannot be deleted from the cache", "error", err.Error())
			}
		case <-ctx.Done():
			return nil
		}
	}
}
