package cache

import (
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// filter spares most reads of a key that is absent, which is every key's first.
const filter = bloom.FilterPolicy(10)

func pebbleOptions(blockCache int64, log *slog.Logger, damaged func()) *pebble.Options {
	options := &pebble.Options{
		FormatMajorVersion:    pebble.FormatFlushableIngestExcises,
		DisableWAL:            true,
		CacheSize:             blockCache,
		MemTableSize:          8 << 20,
		L0CompactionThreshold: 12, // Each flush spans all keys, so merging them at the default of 4 rewrites everything too often.
		L0StopWritesThreshold: 32,
		FlushDelayDeleteRange: time.Minute, // The disk space of a dropped vnode is freed only after a flush.
		Logger:                pebbleLogger{log},
		// By default Pebble would end the process. The read fails as well, which is enough for a cache.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			log.Error("the state cache is damaged", "file", info.Path)
			damaged()
		}},
	}
	options.Levels[0].FilterPolicy = filter // Later levels inherit it.
	options.Experimental.IngestSplit = func() bool { return true }
	return options
}

// newTableWriter writes a table for shared storage. Its format is part of ours, and not Pebble's choice.
func newTableWriter(w io.Writer) *sstable.Writer {
	return sstable.NewWriter(writable{w}, sstable.WriterOptions{
		TableFormat: sstable.TableFormatPebblev4, Compression: sstable.SnappyCompression, FilterPolicy: filter,
	})
}

type writable struct{ w io.Writer }

func (w writable) Write(p []byte) error {
	_, err := w.w.Write(p)
	return err
}
func (writable) Finish() error { return nil }
func (writable) Abort()        {}

type pebbleLogger struct{ log *slog.Logger }

func (pebbleLogger) Infof(string, ...any) {}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.log.Error("the state cache failed", "error", fmt.Sprintf(format, args...))
}

// Fatalf must not return.
func (pebbleLogger) Fatalf(format string, args ...any) {
	panic("the state cache failed: " + fmt.Sprintf(format, args...))
}
