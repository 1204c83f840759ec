package checkpoint

import (
	"bytes"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/cockroachdb/errors"
)

// maxBuffer is how much of a draft is kept in memory.
const maxBuffer = 2 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Draft is a file that is put together on the node, and then saved. It is safe for concurrent use.
// One that is never saved goes with the garbage collector, since its local file has no name.
type Draft struct {
	scratch string

	mu      sync.Mutex
	file    *os.File // The beginning, once the draft has outgrown its buffer.
	flushed int64
	buffer  bytes.Buffer
	pieces  []*Piece
}

// NewDraft returns an empty draft, which may use a local folder.
func NewDraft(scratch string) *Draft { return &Draft{scratch: scratch} }

// Size returns the draft's bytes so far.
func (d *Draft) Size() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.size()
}

func (d *Draft) size() int64 { return d.flushed + int64(d.buffer.Len()) }

// Add appends a piece with all that fill writes. The caller sets the piece's epoch, and saving
// the draft sets its file.
func (d *Draft) Add(fill func(io.Writer) error) (*Piece, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	piece := &Piece{Offset: d.size()}
	if err := fill(pieceWriter{d, piece}); err != nil {
		return nil, err
	}
	d.pieces = append(d.pieces, piece)
	return piece, nil
}

// AddRecords is Add for a list of records.
func (d *Draft) AddRecords(records Records) (*Piece, error) {
	return d.Add(func(w io.Writer) error {
		_, err := w.Write(records)
		return err
	})
}

type pieceWriter struct {
	draft *Draft
	piece *Piece
}

func (w pieceWriter) Write(p []byte) (int, error) {
	w.piece.Length += int64(len(p))
	w.piece.Checksum = crc32.Update(w.piece.GetChecksum(), castagnoli, p)
	if w.draft.buffer.Write(p); w.draft.buffer.Len() < maxBuffer {
		return len(p), nil
	}
	return len(p), errors.Wrap(w.draft.flush(), "write to the cache folder")
}

func (d *Draft) flush() (err error) {
	if d.file == nil {
		if d.file, err = os.CreateTemp(d.scratch, "draft-"); err != nil {
			return err
		}
		_ = os.Remove(d.file.Name()) // If this fails, the next start empties the folder.
	}
	if _, err := d.file.WriteAt(d.buffer.Bytes(), d.flushed); err != nil {
		return err
	}
	d.flushed = d.size()
	d.buffer.Reset()
	return nil
}

// name tells the draft's pieces which file they are in.
func (d *Draft) name(f File) {
	for _, p := range d.pieces {
		p.FileEpoch, p.FileWorker, p.FilePart = uint64(f.Epoch), uint32(f.Worker), f.Part
	}
}

func (d *Draft) content() io.Reader {
	return io.MultiReader(io.NewSectionReader(d.file, 0, d.flushed), bytes.NewReader(d.buffer.Bytes()))
}

func (d *Draft) discard() {
	if d.file != nil {
		_ = d.file.Close()
	}
}
