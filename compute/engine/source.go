package engine

import "github.com/metad/metad/compute/engine/internal/operator"

// NewSource makes a source from its fragment's config, a JSON object, less the field
// rate. It should refuse unknown fields. It is also called just to check a config, so
// it acquires nothing.
type NewSource = func(config []byte) (Source, error)

// Source is a source operator on one worker. The engine keeps the offsets, and sets
// the pace. Open is called concurrently, and beside List.
//
//	// List returns at most limit splits. The cursor is empty at first, and
//	// afterwards may come from any worker.
//	List(ctx context.Context, cursor []byte, limit int) (compute.Listing, error)
//
//	// Open reads a split from an offset that Read returned, or at first from 0.
//	Open(id string, data []byte, offset int64) (Reader, error)
//
// If its listing can repeat a split that has finished, give it the method Repeats() bool
// as well. The engine then remembers finished splits, and does not read them again.
type Source = operator.Source

// Reader reads one split, for one goroutine.
//
//	// Read emits up to limit records that are at hand, and never waits for more.
//	// It returns the offset after them, with io.EOF at the end of the split.
//	// Emit copies the record.
//	Read(limit int, emit func(record []byte)) (offset int64, err error)
//
//	// Endless says that the split never ends. An actor keeps all such splits open,
//	// and the others one at a time.
//	Endless() bool
//
//	Close()
type Reader = operator.Reader

// KeyedReader is a Reader whose records have keys apart from their values. The engine calls
// ReadKeyed in place of Read. Such records cannot be sent to a node of the first release.
//
//	ReadKeyed(limit int, emit func(key, value []byte)) (offset int64, err error)
type KeyedReader = operator.KeyedReader

// Position is how far a split has been read, and in what.
//
//	// Offset is as Reader.Read returns it.
//	Offset int64
//
//	// Fingerprint identifies the file or log that the offset points into. It is the
//	// source's own: any few bytes. It is empty for a split that has not been read, and
//	// for an offset that was last saved by a node that keeps no fingerprints.
//	Fingerprint string
type Position = operator.Position

// ResumableSource is a Source that can tell when an offset no longer points into what was
// read, because a file was replaced or a log truncated. The engine calls Resume in place of
// Open. Keep the meaning of the offset as Open has it, for the sake of older nodes.
//
//	// Resume reads a split from a position that its reader gave, or at first from the
//	// zero Position.
//	Resume(id string, data []byte, from Position) (ResumableReader, error)
type ResumableSource = operator.ResumableSource

// ResumableReader is the Reader of a ResumableSource.
//
//	// Position returns the place after the last record that Read emitted. The engine
//	// asks at each barrier, between two Reads, and saves the answer.
//	Position() Position
type ResumableReader = operator.ResumableReader

// UpdatableSource is a Source that can refuse an update of its config. An update keeps the
// cursor, the splits and the offsets, which may mean nothing under the new config.
//
//	// CheckUpdate is called on the source of the new config, if the listing has begun.
//	// Old is the source that the same NewSource made of the old config. An error refuses
//	// the update. It should be quick, and reach nothing outside.
//	CheckUpdate(old Source, was compute.Redefinition) error
type UpdatableSource = operator.UpdatableSource

// LagSource is a Source that knows how far behind its readers are, for the load reports.
//
//	// LagUnit says what Lag counts.
//	LagUnit() compute.LagUnit
//
//	// Lag returns how much of a split lies after an offset. The split may not be open yet.
//	// It is called beside the Reads, and should be quick.
//	Lag(id string, data []byte, offset int64) (lag uint64, known bool)
type LagSource = operator.LagSource
