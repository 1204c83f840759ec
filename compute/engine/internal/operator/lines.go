package operator

import (
	"bufio"
	"bytes"
	"io"
	"io/fs"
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
	file   *os.File
	in     *bufio.Reader
	offset int64
}

func (f *files) Open(_ string, path []byte, offset int64) (Reader, error) {
	file, err := f.root.Open(string(path))
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && f.skipMissing:
		return skipped{}, nil
	case missing:
		return nil, errors.New("the file has gone since it was listed: put it back, or go on without it " +
			"by adding skip_missing: true to the source's config and running metad job update")
	case err != nil:
		return nil, err
	}
	text, err := textFrom(file, offset)
	if err != nil {
		return nil, errors.CombineErrors(err, file.Close())
	}
	return &lines{file: file, in: bufio.NewReaderSize(text, 16<<10), offset: offset}, nil
}

// textFrom returns a file's bytes from an offset on, as UTF-8 if they are in a wide encoding.
func textFrom(file *os.File, offset int64) (io.Reader, error) {
	var head [4]byte
	n, err := file.ReadAt(head[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for _, wide := range wideEncodings {
		if bytes.HasPrefix(head[:n], []byte(wide.mark)) {
			text := wide.NewDecoder().Reader(file)
			_, err := io.Copy(io.Discard, io.LimitReader(text, offset))
			return text, err
		}
	}
	_, err = file.Seek(offset, io.SeekStart)
	return file, err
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
func (skipped) Endless() bool                         { return false }
func (skipped) Close()                                {}
