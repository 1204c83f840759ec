package cache

import (
	"io"
	"os"

	"github.com/cockroachdb/errors"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/metad/metad/internal/durable"
)

// Rekey replaces a local table of another fragment's vnode by one that Ingest takes for this copy.
// A table's keys begin with their fragment's id.
func (l *Lease) Rekey(table string) error {
	rekeyed, err := os.CreateTemp(l.cache.Scratch(), "table-")
	if err != nil {
		return err
	}
	if err = errors.Join(l.copy.rekey(table, rekeyed), durable.Close(rekeyed)); err == nil {
		err = os.Rename(rekeyed.Name(), table)
	}
	if err != nil {
		_ = os.Remove(rekeyed.Name())
	}
	return errors.Wrap(err, "copy a table of the savepoint")
}

func (p place) rekey(table string, to io.Writer) error {
	file, err := vfs.Default.Open(table)
	if err != nil {
		return err
	}
	options := &pebble.Options{}
	options.EnsureDefaults()
	keys, err := pebble.NewExternalIter(options, nil, [][]sstable.ReadableFile{{file}}) // It closes the file.
	if err != nil {
		return err
	}
	var key []byte
	w := newTableWriter(to)
	for keys.First(); keys.Valid() && err == nil; keys.Next() {
		key = p.appendKey(key[:0], dataTag, keys.Key()[prefixSize:])
		err = w.Set(key, keys.Value())
	}
	return errors.Join(err, keys.Close(), w.Close())
}
