package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"

	"github.com/metad/metad/compute/state/internal/storage"
	"github.com/metad/metad/internal/durable"
)

const (
	// A fetch holds this much at a time: records in memory, and records and tables in all.
	maxHeldRecords, maxHeld = 8 << 20, 32 << 20

	// Pieces that lie within maxGap of each other are read by one request, of up to maxRequest.
	maxGap, maxRequest = 1 << 10, 8 << 20
)

// Content is a piece that has been fetched and checked.
type Content struct {
	// Index is its place among the pieces that were asked for.
	Index   int
	Records Records
	// Table is the path of a local file, if the piece is a table. The receiver may move it.
	Table string
}

// Fetch reads pieces in batches of a bounded size, and passes each batch to use, in order. Tables go
// to a local folder. It tells progress of the bytes that arrive, from several goroutines.
func (f Folder) Fetch(ctx context.Context, pieces []*Piece, scratch string, progress func(bytes int64), use func([]Content) error) error {
	for done := 0; done < len(pieces); {
		batch := nextBatch(pieces[done:])
		err := f.download(ctx, batch, scratch, progress)
		contents := make([]Content, len(batch))
		for i, d := range batch {
			contents[i] = Content{Index: done + i, Records: d.Records, Table: d.Table}
		}
		if err == nil {
			err = use(contents)
		}
		for _, d := range batch {
			if done++; d.Table != "" {
				_ = os.Remove(d.Table)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// OneByOne makes the receiver of a Fetch from one that takes a piece at a time.
func OneByOne(use func(Content) error) func([]Content) error {
	return func(batch []Content) error {
		for _, content := range batch {
			if err := use(content); err != nil {
				return err
			}
		}
		return nil
	}
}

// download is a piece on its way.
type download struct {
	piece *Piece
	Content
	reported int64 // The most bytes that any attempt has brought.
}

func (d *download) start() int64 { return d.piece.GetOffset() }
func (d *download) end() int64   { return d.piece.GetOffset() + d.piece.GetLength() }

func nextBatch(pieces []*Piece) (batch []*download) {
	var records, all int64
	for _, p := range pieces {
		if all += p.GetLength(); !p.GetTable() {
			records += p.GetLength()
		}
		if len(batch) > 0 && (records > maxHeldRecords || all > maxHeld) {
			break
		}
		batch = append(batch, &download{piece: p})
	}
	return batch
}

// requests groups downloads into runs that lie together in one file.
func requests(batch []*download) (all [][]*download) {
	byFile := map[File][]*download{}
	for _, d := range batch {
		if d.piece.GetLength() > 0 {
			byFile[fileOf(d.piece)] = append(byFile[fileOf(d.piece)], d)
		}
	}
	for _, rest := range byFile {
		slices.SortFunc(rest, func(a, b *download) int { return cmp.Compare(a.start(), b.start()) })
		for len(rest) > 0 {
			n := 1
			for n < len(rest) && rest[n].start()-rest[n-1].end() <= maxGap && rest[n].end()-rest[0].start() <= maxRequest {
				n++
			}
			all, rest = append(all, rest[:n]), rest[n:]
		}
	}
	return all
}

func (f Folder) download(ctx context.Context, batch []*download, scratch string, progress func(int64)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storage.Parallelism)
	for _, run := range requests(batch) {
		start, end := run[0].start(), run[len(run)-1].end()
		group.Go(func() error {
			return f.storage.Read(ctx, f.name(fileOf(run[0].piece)), start, end-start, func(r io.Reader) error {
				at := start
				for _, d := range run {
					if _, err := io.CopyN(io.Discard, r, d.start()-at); err != nil {
						return cutShort(err)
					}
					if err := d.receive(r, scratch, progress); err != nil {
						return err
					}
					at = d.end()
				}
				return nil
			})
		})
	}
	return group.Wait()
}

// receive takes the piece from r, in place of what an earlier attempt brought.
func (d *download) receive(r io.Reader, scratch string, progress func(int64)) (err error) {
	if !d.piece.GetTable() {
		buffer := bytes.NewBuffer(make([]byte, 0, d.piece.GetLength()))
		err := d.copy(buffer, r, progress)
		d.Records = buffer.Bytes()
		return err
	}
	if d.Table != "" {
		_ = os.Remove(d.Table)
	}
	file, err := os.CreateTemp(scratch, "table-")
	if err != nil {
		return err
	}
	d.Table = file.Name()
	return cmp.Or(d.copy(file, r, progress), durable.Close(file))
}

func (d *download) copy(w io.Writer, r io.Reader, progress func(int64)) error {
	const step = 1 << 20
	sum := crc32.New(castagnoli)
	for done, length := int64(0), d.piece.GetLength(); done < length; {
		n, err := io.CopyN(io.MultiWriter(w, sum), r, min(step, length-done))
		if err != nil {
			return cutShort(err)
		}
		if done += n; done > d.reported {
			progress(done - d.reported)
			d.reported = done
		}
	}
	if sum.Sum32() != d.piece.GetChecksum() {
		return errDamaged("a piece has the wrong checksum")
	}
	return nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return errDamaged("it is cut short")
	}
	return err
}
