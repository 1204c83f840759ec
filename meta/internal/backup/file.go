package backup

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

const (
	family   = "metad backup "
	magic    = family + "1\n"
	timeSize = 8

	// maxSize is twice the largest quota that etcd advises.
	maxSize = 16 << 30
)

// A File is a store at one moment.
type File struct {
	Time time.Time
	// Records are sorted by key.
	Records []catalog.Record
}

func (f File) size() int {
	size := len(magic) + timeSize + sha256.Size
	for _, r := range f.Records {
		size += protowire.SizeBytes(len(r.Key)) + protowire.SizeBytes(len(r.Value))
	}
	return size
}

// Encode returns the file's bytes.
func (f File) Encode() []byte {
	data := append(make([]byte, 0, f.size()), magic...)
	data = binary.LittleEndian.AppendUint64(data, uint64(f.Time.UnixNano()))
	for _, r := range f.Records {
		data = protowire.AppendBytes(protowire.AppendString(data, r.Key), r.Value)
	}
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

// Describe takes the catalog that the file's records hold.
func (f File) Describe(c *catalog.Catalog) *metadv1.Backup {
	header := c.Header()
	b := &metadv1.Backup{
		ClusterId: header.ClusterID, Time: timestamppb.New(f.Time), Term: uint64(header.Term), Revision: uint64(header.Revision),
		Records: uint32(len(f.Records)), SizeBytes: uint64(f.size()), Epochs: map[uint32]uint64{},
	}
	for j := range c.Jobs() {
		b.Epochs[uint32(j.ID)] = uint64(j.Committed)
	}
	return b
}

// Read reads a file to its end, and refuses one that is damaged in any way.
func Read(r io.Reader) (File, error) {
	var data bytes.Buffer
	const hint = "give a file that was written by: metad backup"
	if _, err := data.ReadFrom(io.LimitReader(r, int64(len(magic)))); err != nil {
		return File{}, errors.WithHint(err, hint)
	}
	if !bytes.HasPrefix(data.Bytes(), []byte(family)) {
		return File{}, errors.WithHint(errors.New("the file is not a metad backup"), hint)
	}
	if !strings.HasPrefix(magic, data.String()) {
		return File{}, errors.WithHint(errors.New("the backup is damaged, or of a newer release"), "restore it with the release that took it")
	}
	if _, err := data.ReadFrom(io.LimitReader(r, maxSize)); err != nil {
		return File{}, err
	}
	f, err := decode(data.Bytes())
	return f, errors.WithHint(errors.Wrap(err, "the backup is damaged"), "use another copy of the file, or another backup")
}

func decode(data []byte) (File, error) {
	end := len(data) - sha256.Size
	if end < len(magic)+timeSize || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return File{}, errors.New("it is cut off, or its checksum is wrong")
	}
	f := File{Time: time.Unix(0, int64(binary.LittleEndian.Uint64(data[len(magic):]))).UTC()}
	for rest, previous := data[len(magic)+timeSize:end], ""; len(rest) > 0; {
		key, n := protowire.ConsumeString(rest)
		value, m := protowire.ConsumeBytes(rest[max(n, 0):])
		if n < 0 || m < 0 || key <= previous {
			return File{}, errors.Newf("the record after %.200q is malformed", previous)
		}
		f.Records, rest, previous = append(f.Records, catalog.Record{Key: key, Value: value}), rest[n+m:], key
	}
	if len(f.Records) == 0 || f.size() != len(data) {
		return File{}, errors.New("it has no records, or their lengths are malformed")
	}
	return f, nil
}

// Save has fill write a file beside path, and puts it there only once it is durable and reads back
// whole. If anything fails before that, what was at path is untouched. A link to a file is followed.
func Save(path string, fill func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return errors.WithHint(errors.Newf("%s is not a regular file", path), "give the path of the file to write")
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return errors.WithHint(err, "give a path in a folder that exists")
	}
	defer func() { _ = dir.Close() }()
	temp, err := os.CreateTemp(dir.Name(), ".metad-backup-*") // with mode 0600
	if err != nil {
		return errors.WithHint(err, "give a path in a folder that you may write to")
	}
	if err = cmp.Or(fillAndCheck(temp, fill), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.CombineErrors(err, os.Remove(temp.Name()))
	}
	return dir.Sync()
}

func fillAndCheck(file *os.File, fill func(io.Writer) error) error {
	if err := fill(file); err != nil {
		return err
	}
	if _, err := Read(io.NewSectionReader(file, 0, maxSize)); err != nil {
		return err
	}
	return file.Sync()
}
