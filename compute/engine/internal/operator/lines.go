package operator

import (
	"bufio"
	"bytes"
	"io"
	"os"

	"github.com/cockroachdb/errors"
)

const (
	maxLine = 256 << 20
	// maxRead ends a Read early when its lines are long.
	maxRead = 64 << 10
)

var byteOrderMark = []byte("\uFEFF")

// lines reads a file's lines. Its offset counts bytes.
type lines struct {
	file   *os.File
	in     *bufio.Reader
	offset int64
}

func (f *files) Open(_ string, path []byte, offset int64) (Reader, error) {
	file, err := f.root.Open(string(path))
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.CombineErrors(err, file.Close())
	}
	return &lines{file: file, in: bufio.NewReaderSize(file, 16<<10), offset: offset}, nil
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
