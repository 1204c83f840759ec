package cache

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/cockroachdb/errors"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/metad/metad/compute/state/internal/checkpoint"
)

// ErrTaken is the error of a write under a lease that another has replaced.
var ErrTaken = errors.New("another run has taken the vnode")

// write changes the vnode, unless the lease has been replaced.
func (l *Lease) write(change func() error) error {
	l.copy.mu.Lock()
	defer l.copy.mu.Unlock()
	if l.copy.lease != l {
		return ErrTaken
	}
	return errors.Wrap(change(), "write to the state cache")
}

// Apply writes records, which bring the copy to a version.
func (l *Lease) Apply(records checkpoint.Records, version Version) error {
	return l.write(func() error {
		return l.cache.use(func(db *pebble.DB) error {
			batch := db.NewBatch()
			defer func() { _ = batch.Close() }()
			key := l.copy.key(versionTag)
			if err := batch.Set(key, binary.BigEndian.AppendUint64(nil, uint64(version)), nil); err != nil {
				return err
			}
			err := records.EachLast(func(r checkpoint.Record) error {
				if key = l.copy.appendKey(key[:0], dataTag, r.Key); r.Deleted {
					return batch.Delete(key, nil)
				}
				return batch.Set(key, r.Value, nil)
			})
			if err != nil {
				return err
			}
			l.copy.version = Unknown
			if err := batch.Commit(pebble.NoSync); err != nil {
				return err
			}
			l.copy.version = version
			return nil
		})
	})
}

// A Table is a local file with all the keys of a vnode.
type Table struct {
	Lease *Lease
	Path  string
}

// Ingest moves tables into empty copies, without reading their keys. The versions are then Unknown.
// Pebble syncs once for all of them. They must be in vnode order, in which their copies are locked.
func Ingest(ctx context.Context, tables ...Table) error {
	if len(tables) == 0 {
		return nil
	}
	var paths []string
	for _, t := range tables {
		t.Lease.copy.mu.Lock()
		defer t.Lease.copy.mu.Unlock()
		if t.Lease.copy.lease != t.Lease {
			return ErrTaken
		}
		t.Lease.copy.version, paths = Unknown, append(paths, t.Path)
	}
	err := tables[0].Lease.cache.use(func(db *pebble.DB) error { return db.Ingest(ctx, paths) })
	return errors.Wrap(err, "write to the state cache")
}

// Clear empties the copy.
func (l *Lease) Clear() error { return l.write(func() error { return l.cache.clear(l.copy) }) }

// clear needs the copy's lock.
func (c *Cache) clear(found *vnodeCopy) error {
	if found.version == Empty {
		return nil
	}
	err := c.use(func(db *pebble.DB) error {
		return db.DeleteRange(found.key(versionTag), found.key(endTag), pebble.NoSync)
	})
	if found.version = Empty; err != nil {
		found.version = Unknown
	}
	return err
}

// Get returns a copy of a key's value.
func (l *Lease) Get(key []byte) (value []byte, found bool, err error) {
	err = l.cache.use(func(db *pebble.DB) error {
		stored, closer, err := db.Get(l.copy.appendKey(make([]byte, 0, prefixSize+len(key)), dataTag, key))
		if errors.Is(err, pebble.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		value, found = bytes.Clone(stored), true
		return closer.Close()
	})
	if err != nil {
		_ = l.Apply(nil, Unknown) // The copy may be damaged, so the next run must fetch it anew.
	}
	return value, found, errors.Wrap(err, "read from the state cache")
}

// scan passes use the copy's keys in order, with their prefix, as they are when it begins.
func (l *Lease) scan(ctx context.Context, use func(key, value []byte) error) error {
	return l.cache.use(func(db *pebble.DB) error {
		keys, err := db.NewIter(&pebble.IterOptions{LowerBound: l.copy.key(dataTag), UpperBound: l.copy.key(endTag)})
		if err != nil {
			return err
		}
		for keys.First(); keys.Valid() && err == nil; keys.Next() {
			if err = ctx.Err(); err == nil {
				err = use(keys.Key(), keys.Value())
			}
		}
		return errors.Join(err, keys.Close())
	})
}

// Records returns the whole copy.
func (l *Lease) Records(ctx context.Context) (records checkpoint.Records, err error) {
	err = l.scan(ctx, func(key, value []byte) error {
		records = records.Append(checkpoint.Record{Key: key[prefixSize:], Value: value})
		return nil
	})
	return records, err
}

// WriteTable writes the whole copy as a table that Ingest takes. If it has no keys, it writes nothing.
func (l *Lease) WriteTable(ctx context.Context, w io.Writer) error {
	var table *sstable.Writer
	err := l.scan(ctx, func(key, value []byte) error {
		if table == nil {
			table = newTableWriter(w)
		}
		return table.Set(key, value)
	})
	if table != nil {
		err = errors.Join(err, table.Close())
	}
	return err
}
