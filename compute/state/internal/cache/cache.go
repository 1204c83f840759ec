package cache

import (
	"encoding/binary"
	"log/slog"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	"github.com/cockroachdb/pebble/v2"

	"github.com/metad/metad/compute"
)

// Version is the last committed epoch that changed a copy of a vnode.
type Version = compute.Epoch

const (
	// Empty is the version of a vnode that has no keys here.
	Empty Version = 0
	// Unknown is the version of a copy that is partly loaded, or has writes that are not committed.
	Unknown Version = math.MaxUint64
)

var errClosed = errors.New("the state store is closed")

// Cache is a node's working copy. It is safe for concurrent use.
type Cache struct {
	dir dir

	// open is held for reading by each use of db, since Pebble panics once it is closed.
	open sync.RWMutex
	db   *pebble.DB
	// damage counts the bad blocks that Pebble has met. A file holds many vnodes, so each puts all copies in doubt.
	damage atomic.Uint64

	mu      sync.Mutex // It is not held while waiting for Pebble, except to change clusters.
	copies  map[place]*vnodeCopy
	cluster string
	bound   bool // This process has chosen its cluster.
}

// Open opens the cache within a folder, or in a temporary one if parent is empty.
// A cache that cannot be read is begun afresh.
func Open(parent string, blockCache int64, log *slog.Logger) (*Cache, error) {
	d, err := openDir(parent)
	if err != nil {
		return nil, err
	}
	c := &Cache{dir: d}
	if err = c.openDatabase(blockCache, log); err != nil {
		log.Warn("the state cache cannot be read, and is begun afresh", "folder", d.path, "error", err.Error())
		if err = os.RemoveAll(d.database()); err == nil {
			err = c.openDatabase(blockCache, log)
		}
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return c, nil
}

func (c *Cache) openDatabase(blockCache int64, log *slog.Logger) (err error) {
	if c.db, err = pebble.Open(c.dir.database(), pebbleOptions(blockCache, log, func() { c.damage.Add(1) })); err != nil {
		return err
	}
	if err := c.survey(); err != nil {
		return errors.Join(err, c.db.Close())
	}
	return nil
}

// survey finds what an earlier process left.
func (c *Cache) survey() error {
	c.copies, c.cluster = map[place]*vnodeCopy{}, ""
	keys, err := c.db.NewIter(nil)
	if err != nil {
		return err
	}
	for keys.First(); keys.Valid(); {
		if len(keys.Key()) < prefixSize {
			c.cluster = string(keys.Value())
			keys.Next()
			continue
		}
		found := &vnodeCopy{place: placeOf(keys.Key()), version: Unknown}
		if keys.Key()[prefixSize-1] == versionTag && len(keys.Value()) == 8 {
			found.version = Version(binary.BigEndian.Uint64(keys.Value()))
		}
		c.copies[found.place] = found
		keys.SeekGE(found.key(endTag))
	}
	return keys.Close()
}

// Scratch returns a folder for temporary files, on the same disk.
func (c *Cache) Scratch() string { return c.dir.scratch() }

// Close saves the cache for the next process, or deletes it if it is temporary.
func (c *Cache) Close() (err error) {
	c.open.Lock()
	defer c.open.Unlock()
	if c.db == nil {
		return nil
	}
	if !c.dir.temporary {
		err = c.db.Flush()
	}
	err = errors.Join(err, c.db.Close(), c.dir.close())
	c.db = nil
	return err
}

// use runs work unless the cache is closed.
func (c *Cache) use(work func(*pebble.DB) error) error {
	c.open.RLock()
	defer c.open.RUnlock()
	if c.db == nil {
		return errClosed
	}
	return work(c.db)
}

// bind empties a cache that an earlier process filled for another cluster, whose ids mean other things.
// The caller holds c.mu.
func (c *Cache) bind(cluster string) error {
	switch {
	case cluster == c.cluster:
		c.bound = true
		return nil
	case c.bound:
		return errors.Newf("the state store serves cluster %s, and cannot serve %s as well", c.cluster, cluster)
	}
	return c.use(func(db *pebble.DB) error {
		batch := db.NewBatch()
		defer func() { _ = batch.Close() }()
		if len(c.copies) > 0 {
			_ = batch.DeleteRange(clusterKey, place{math.MaxUint32, math.MaxUint16}.key(endTag), nil)
		}
		_ = batch.Set(clusterKey, []byte(cluster), nil)
		if err := batch.Commit(pebble.NoSync); err != nil {
			return err
		}
		if len(c.copies) > 0 {
			// An ingested table is durable at once, and must not outlast a crash that the deletion does not.
			if err := db.Flush(); err != nil {
				return err
			}
		}
		c.copies, c.cluster, c.bound = map[place]*vnodeCopy{}, cluster, true
		return nil
	})
}
