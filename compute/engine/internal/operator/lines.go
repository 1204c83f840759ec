package operator

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
	"log/slog"
	"os"

	"github.com/cockroachdb/errors"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	maxLine = 256 << 20
	// maxRead ends a Read early when its lines are long.
	maxRead = 64 << 10
)

var byteOrderMark = []byte("\uFEFF")

// wideEncodings are known by their byte-order marks. One of UTF-32's begins like one of UTF-16's.
var wideEncodings = []struct {
	mark string
	encoding.Encoding
}{
	{"\xFF\xFE\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xFE\xFF", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xFF\xFE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xFE\xFF", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// lines reads a file's lines. Its offset counts bytes, after any decoding.
type lines struct {
	file   *steadyFile
	in     *bufio.Reader
	offset int64
	read   sample // Of the text before the offset.
}

func (f *files) Open(id string, path []byte, offset int64) (Reader, error) {
	return f.Resume(id, path, Position{Offset: offset})
}

func (f *files) Resume(_ string, path []byte, from Position) (ResumableReader, error) {
	opened, err := f.root.Open(string(path))
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && f.skipMissing:
		return skipped{}, nil
	case missing:
		return nil, errors.New("the file has gone since it was listed: put it back, or go on without it " +
			"by adding skip_missing: true to the source's config and running metad job update")
	case err != nil:
		return nil, err
	}
	l, err := f.resume(opened, from)
	if err != nil {
		return nil, errors.CombineErrors(err, opened.Close())
	}
	return l, nil
}

// resume checks that a file is still the one that a position was taken in, and goes there.
func (f *files) resume(opened *os.File, from Position) (*lines, error) {
	was, err := parseFileFingerprint(from.Fingerprint)
	if err != nil {
		return nil, err
	}
	file, err := newSteadyFile(opened)
	if err != nil {
		return nil, err
	}
	l, err := linesFrom(file, from.Offset)
	if err != nil {
		return nil, err
	}
	switch same := l.offset == from.Offset && was.matches(l.read); {
	case same && (file.size >= was.size || f.skipLost):
		return l, nil
	case same:
		return nil, errors.Newf("the file has been cut from %d bytes to %d before its end was read: put it back, or go on without what it has lost "+
			"by adding skip_lost: true to the source's config and running metad job update", was.size, file.size)
	case f.skipLost:
		slog.Warn("a file has changed under its reader, and skip_lost has it read from its start", "path", opened.Name(), "offset", from.Offset)
		return linesFrom(file, 0)
	}
	return nil, errors.Newf("the file has been replaced, truncated or rotated since %d bytes of it were read: put it back, or read what is there now "+
		"from its start by adding skip_lost: true to the source's config and running metad job update", from.Offset)
}

// linesFrom reads a file from an offset on, as UTF-8 if it is in a wide encoding. The reader's
// offset is less than the one asked for if the file ends before that.
func linesFrom(file *steadyFile, offset int64) (*lines, error) {
	l := &lines{file: file}
	var text io.Reader
	var err error
	if decoder := wideDecoder(file.head); decoder != nil {
		text = decoder.Reader(file.from(0))
		l.offset, err = io.Copy(&l.read, io.LimitReader(text, offset))
	} else {
		l.offset = min(offset, file.size)
		text = file.from(l.offset)
		l.read, err = sampleBefore(file, l.offset)
	}
	l.in = bufio.NewReaderSize(text, 16<<10)
	return l, err
}

// wideDecoder returns nil unless a file begins with the mark of a wide encoding.
func wideDecoder(head []byte) *encoding.Decoder {
	for _, wide := range wideEncodings {
		if bytes.HasPrefix(head, []byte(wide.mark)) {
			return wide.NewDecoder()
		}
	}
	return nil
}

func (l *lines) Position() Position {
	return Position{Offset: l.offset, Fingerprint: fileFingerprint{size: l.file.size, sum: l.read.sum(), known: true}.String()}
}

func (l *lines) Read(limit int, emit func([]byte)) (int64, error) {
	for end := l.offset + maxRead; limit > 0 && l.offset < end; limit-- {
		raw, err := l.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		line := raw
		if l.offset == 0 {
			line = bytes.TrimPrefix(line, byteOrderMark)
		}
		l.offset += int64(len(raw))
		l.read.add(raw)
		if text, whole := bytes.CutSuffix(line, []byte("\n")); whole {
			emit(bytes.TrimSuffix(text, []byte("\r")))
		} else if len(line) > 0 {
			emit(line)
		}
		if err != nil {
			return l.offset, io.EOF
		}
	}
	_, err := l.in.Peek(1)
	return l.offset, err
}

// next returns a line with its end, which the last may lack. It is good until the next call.
func (l *lines) next() ([]byte, error) {
	var long []byte
	for {
		part, err := l.in.ReadSlice('\n')
		if long == nil && !errors.Is(err, bufio.ErrBufferFull) {
			return part, err
		}
		if long = append(long, part...); len(long) > maxLine {
			return nil, errors.Newf("the line at byte %d is over 256 MiB", l.offset)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return long, err
		}
	}
}

func (*lines) Endless() bool { return false }
func (l *lines) Close()      { _ = l.file.Close() }

// skipped reads a file that is gone.
type skipped struct{}

func (skipped) Read(int, func([]byte)) (int64, error) { return 0, io.EOF }
func (skipped) Position() Position                    { return Position{} }
func (skipped) Endless() bool                         { return false }
func (skipped) Close()                                {}
