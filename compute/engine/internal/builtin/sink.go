package builtin

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/internal/durable"
	"github.com/metad/metad/workerslot"
)

// StagingPrefix begins the name of the folder in which a sink's files wait.
const StagingPrefix = ".metad-staging-"

// sink writes one file for each actor and epoch that has records. The file has three names:
//
//	<staging>/<previous epoch>-<random>.open   while it is written
//	<staging>/<epoch>-<actor>.ready            from the barrier on
//	<tag>-<epoch>-<actor>.out                  once any worker has seen the epoch commit
//
// An epoch is published before the next can commit. So at a commit, whatever is staged
// under an earlier epoch is from an aborted one, and even a zombie may delete it.
// It needs no receipts, since every worker publishes all that is ready, as nodes of the first release do.
type sink struct {
	files        *os.Root
	dir, staging string
	tag          string // Sets this fragment's files apart from others in the folder.
	tap          func(record []byte)
}

func newSink(files *os.Root, dir, cluster string, fragment compute.FragmentID, tap func([]byte)) *sink {
	tag := fmt.Sprintf("%08x-%d", crc32.ChecksumIEEE([]byte(cluster)), fragment)
	return &sink{files: files, dir: dir, staging: filepath.Join(dir, StagingPrefix+tag), tag: tag, tap: tap}
}

func (s *sink) Begin(_ context.Context, actor workerslot.ActorID, after compute.Epoch) (define.Transaction, error) {
	path := filepath.Join(s.staging, fmt.Sprintf("%020d-%s.open", after, rand.Text()))
	file, err := durable.Create(s.files, path)
	if err != nil {
		return nil, errors.Wrap(err, "stage output")
	}
	return &stagedFile{sink: s, actor: actor, out: bufio.NewWriterSize(file, 64<<10), file: file, path: path}, nil
}

func (s *sink) Commit(_ context.Context, commit compute.Commit, _ [][]byte) error {
	root := s.files
	names, err := durable.Names(root, s.staging)
	sync := commit.Change != nil // Another worker may have renamed files, and died before syncing.
	if sync && commit.Change.Before == nil {
		err = cmp.Or(err, durable.MakeDir(root, s.dir))
	}
	for _, name := range names {
		prefix, _, _ := strings.Cut(name, "-")
		epoch, _ := strconv.ParseUint(prefix, 10, 64)
		stem, ready := strings.CutSuffix(name, ".ready")
		switch staged := filepath.Join(s.staging, name); {
		case compute.Epoch(epoch) < commit.Epoch:
			err = cmp.Or(err, durable.IgnoreMissing(root.Remove(staged)))
		case compute.Epoch(epoch) == commit.Epoch && ready:
			err = cmp.Or(err, durable.IgnoreMissing(root.Rename(staged, filepath.Join(s.dir, s.tag+"-"+stem+".out"))))
			sync = true
		}
	}
	if err != nil || !sync {
		return err
	}
	if commit.Change != nil && commit.Change.Stop {
		_ = root.Remove(s.staging) // Of the workers that empty it, the last succeeds.
	}
	return durable.IgnoreMissing(durable.SyncDir(root, s.dir))
}

func (*sink) Close() {}

// stagedFile is the sink's transaction.
type stagedFile struct {
	sink  *sink
	actor workerslot.ActorID
	out   *bufio.Writer
	file  *os.File
	path  string
}

func (f *stagedFile) Write(_ context.Context, record define.Record) error {
	if f.sink.tap != nil {
		f.sink.tap(record.Value)
	}
	_, _ = f.out.Write(record.Value) // An error sticks, and WriteByte returns it.
	return f.out.WriteByte('\n')
}

func (f *stagedFile) Prepare(_ context.Context, epoch compute.Epoch) ([]byte, error) {
	ready := filepath.Join(f.sink.staging, fmt.Sprintf("%020d-%d.ready", epoch, f.actor))
	err := cmp.Or(f.out.Flush(), durable.Close(f.file), f.sink.files.Rename(f.path, ready))
	if err == nil {
		err = durable.SyncDir(f.sink.files, f.sink.staging)
	}
	return nil, errors.Wrap(err, "stage output")
}

func (f *stagedFile) Abort() {
	_ = f.file.Close()
	_ = f.sink.files.Remove(f.path) // If this fails, a later commit does it.
}
