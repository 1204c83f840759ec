package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
)

const restoreHint = "Keep the folder as it is, and put a backup in a new one: metad restore FILE --data-dir NEW"

// checkFiles reads the embedded etcd's two parts, the log and the database, and changes neither. etcd trusts
// them: over damage it panics, faults on its memory map, or skips new writes as if it had applied them.
func checkFiles(dataDir string) error {
	err := findDamage(datadir.ToBackendFileName(etcdDir(dataDir)), datadir.ToWALDir(etcdDir(dataDir)))
	if err == nil || errors.IsAny(err, fs.ErrPermission, syscall.ENOMEM) {
		return errors.Wrap(err, "reading the embedded store")
	}
	return errors.WithHint(errors.Wrapf(err, "the embedded store in %s is damaged", dataDir), restoreHint)
}

// findDamage relies on the order in which etcd writes: it creates the database before the log, logs an entry
// before it applies it, and notes a snapshot only once the database has everything up to it.
func findDamage(database, log string) error {
	info, err := os.Stat(database)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.ReadDir(log); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch hasLog := wal.Exist(log); {
	case info == nil && hasLog:
		return errors.Newf("its database, %s, is missing", database)
	case info != nil && info.Size() == 0 && hasLog:
		return errors.Newf("its database, %s, is empty", database)
	case info == nil || info.Size() == 0:
		return nil // a new store
	}
	applied, err := readDatabase(database, info.Size())
	switch {
	case err != nil:
		return errors.Wrapf(err, "its database, %s, cannot be read", database)
	case !wal.Exist(log) && applied > 0:
		return errors.Newf("its log, %s, is missing", log)
	case !wal.Exist(log):
		return nil // the first start was interrupted
	}
	snapshot, last, err := readLog(log)
	switch {
	case err != nil:
		return errors.Wrapf(err, "its log, %s, cannot be read", log)
	case last < applied:
		return errors.Newf("its log, %s, is cut short: it ends at entry %d, and the database has applied entry %d", log, last, applied)
	case applied < snapshot:
		return errors.Newf("its database, %s, is too old: it has applied entry %d, and the log starts after entry %d", database, applied, snapshot)
	}
	return nil
}

// readDatabase visits every key, and returns the index of the last log entry that was applied.
func readDatabase(file string, size int64) (applied uint64, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer recoverInto(&err) // bbolt reports a bad page by a panic
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return 0, err
	}
	defer func() { _ = db.Close() }()
	err = db.View(func(tx *bbolt.Tx) error {
		if size < tx.Size() {
			return errors.Newf("it is cut short, to %d of %d bytes", size, tx.Size())
		}
		if err := tx.ForEach(readBucket); err != nil {
			return err
		}
		if meta := tx.Bucket(schema.Meta.Name()); meta != nil {
			if index := meta.Get(schema.MetaConsistentIndexKeyName); index != nil {
				applied = binary.BigEndian.Uint64(index)
			}
		}
		var first error // Check is safe only now that the pages are known to be there, since it has a goroutine of its own
		for err := range tx.Check() {
			first = cmp.Or(first, err)
		}
		return first
	})
	return applied, err
}

func readBucket(name []byte, bucket *bbolt.Bucket) error {
	holdsKeys := bytes.Equal(name, schema.Key.Name())
	return bucket.ForEach(func(_, value []byte) error {
		if !holdsKeys {
			return nil
		}
		return errors.Wrap(proto.Unmarshal(value, &mvccpb.KeyValue{}), "a key does not decode")
	})
}

// readLog returns the indexes of the log's latest snapshot and last entry. A record that a crash tore at the
// end is no damage: it was never acknowledged, and etcd drops it.
func readLog(dir string) (snapshot, last uint64, err error) {
	defer recoverInto(&err)
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), dir)
	if err != nil {
		return 0, 0, err
	}
	if len(snapshots) == 0 {
		return 0, 0, errors.New("it is cut short, or its start is missing")
	}
	latest := snapshots[len(snapshots)-1]
	log, err := wal.OpenForRead(zap.NewNop(), dir, latest)
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = log.Close() }()
	_, _, entries, err := log.ReadAll()
	return latest.GetIndex(), latest.GetIndex() + uint64(len(entries)), err
}

func recoverInto(err *error) {
	if p := recover(); p != nil {
		*err = errors.Newf("%v", p)
	}
}
