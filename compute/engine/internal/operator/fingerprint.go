package operator

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"

	"github.com/cockroachdb/errors"
)

// sampleSize is how much of each end of the text that was read identifies a file. Checking all of
// it would make a move take as long as reading the file did, and an inode's number differs between
// a file and its copy.
const sampleSize = 1 << 10

// A sample is the beginning and the end of a text.
type sample struct {
	head []byte
	tail []byte // It may hold more than sampleSize, so that it is seldom shifted.
}

// sampleBefore takes the sample of a file's bytes up to an offset.
func sampleBefore(file *steadyFile, offset int64) (sample, error) {
	n := min(offset, sampleSize)
	s := sample{head: bytes.Clone(file.head[:min(int(n), len(file.head))]), tail: make([]byte, n)}
	_, err := file.File.ReadAt(s.tail, offset-n)
	if errors.Is(err, io.EOF) {
		err = errFileChanged
	}
	return s, err
}

func (s *sample) add(text []byte) {
	s.head = append(s.head, text[:min(len(text), sampleSize-len(s.head))]...)
	if len(s.tail) > 2*sampleSize {
		s.tail = append(s.tail[:0], lastBytes(s.tail)...)
	}
	s.tail = append(s.tail, lastBytes(text)...)
}

// Write is add, for io.Copy.
func (s *sample) Write(text []byte) (int, error) {
	s.add(text)
	return len(text), nil
}

func (s *sample) sum() uint32 {
	return crc32.Update(crc32.ChecksumIEEE(s.head), crc32.IEEETable, lastBytes(s.tail))
}

func lastBytes(text []byte) []byte { return text[max(0, len(text)-sampleSize):] }

// A fileFingerprint is saved with an offset, to tell later whether the file is still the same.
type fileFingerprint struct {
	known bool   // Offsets that the first release saved have none.
	size  int64  // Of the file, when it was opened.
	sum   uint32 // Of the sample of the text before the offset.
}

const fileFingerprintFormat = "size %d crc %x"

func (f fileFingerprint) String() string { return fmt.Sprintf(fileFingerprintFormat, f.size, f.sum) }

func parseFileFingerprint(text string) (fileFingerprint, error) {
	if text == "" {
		return fileFingerprint{}, nil
	}
	f := fileFingerprint{known: true}
	if _, err := fmt.Sscanf(text, fileFingerprintFormat, &f.size, &f.sum); err != nil {
		return f, errors.Newf("the saved position %q is not a file's", text)
	}
	return f, nil
}

// matches reports whether the text before the offset is what was read. Without a fingerprint, all
// that is known of that text is that it ended with a whole line.
func (f fileFingerprint) matches(read sample) bool {
	if !f.known {
		return len(read.tail) == 0 || bytes.HasSuffix(read.tail, []byte("\n"))
	}
	return f.sum == read.sum()
}

var errFileChanged = errors.New("the file was truncated or written over while it was being read")

// A steadyFile is an open file whose reads fail once it has been truncated or written over, as a
// rotation by copying does. It may grow.
type steadyFile struct {
	*os.File
	size int64  // When it was opened.
	head []byte // Its first bytes then.
}

func newSteadyFile(file *os.File) (*steadyFile, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	head := make([]byte, min(info.Size(), sampleSize))
	if _, err = file.ReadAt(head, 0); errors.Is(err, io.EOF) {
		err = errFileChanged
	}
	return &steadyFile{File: file, size: info.Size(), head: head}, err
}

func (f *steadyFile) from(offset int64) io.Reader {
	return io.NewSectionReader(f, offset, math.MaxInt64-offset)
}

// ReadAt checks the file after it has read, so that it never returns a later file's bytes.
func (f *steadyFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	var buffer [sampleSize]byte
	head := buffer[:len(f.head)]
	switch found, headErr := f.File.ReadAt(head, 0); {
	case headErr != nil && !errors.Is(headErr, io.EOF):
		return 0, headErr
	case !bytes.Equal(head[:found], f.head), errors.Is(err, io.EOF) && offset+int64(n) < f.size:
		return 0, errFileChanged
	}
	return n, err
}
