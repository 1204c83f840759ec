package operator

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
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/internal/durable"
	"github.com/metad/metad/workerslot"
)

// stagingPrefix begins the name of the folder in which a sink's files wait.
const stagingPrefix = ".metad-staging-"

// sink writes one file for each actor and epoch that has records. The file has three names:
//
//	<staging>/<previous epoch>-<random>.open   while it is written
//	<staging>/<epoch>-<actor>.ready            from the barrier on
//	<tag>-<epoch>-<actor>.out                  once any worker has seen the epoch commit
//
// An epoch is published before the next can commit. So at a commit, whatever is staged
// under an earlier epoch is from an aborted one, and even a zombie may delete it.
type sink struct {
	env          Env
	dir, staging string
	tag          string // Sets this fragment's files apart from others in the folder.

	tasks map[workerslot.ActorID]*sinkTask
	epoch compute.Epoch // That of the last barrier, or the start.
}

func newSink(env Env, dir string) *sink {
	tag := fmt.Sprintf("%08x-%d", crc32.ChecksumIEEE([]byte(env.State.Cluster)), env.State.Fragment)
	return &sink{env: env, dir: dir, staging: filepath.Join(dir, stagingPrefix+tag), tag: tag, tasks: map[workerslot.ActorID]*sinkTask{}}
}

func (s *sink) Task(actor workerslot.ActorID, _ func([]byte)) Task {
	s.tasks[actor] = &sinkTask{sink: s}
	return s.tasks[actor]
}

func (s *sink) Cut(b compute.Barrier) func() error {
	s.epoch = b.Epoch
	written := map[workerslot.ActorID]*stagedFile{}
	for actor, t := range s.tasks {
		if t.file != nil {
			written[actor], t.file = t.file, nil
		}
	}
	return func() (err error) {
		for actor, f := range written {
			ready := filepath.Join(s.staging, fmt.Sprintf("%020d-%d.ready", b.Epoch, actor))
			err = cmp.Or(err, f.Flush(), durable.Close(f.file), s.env.Files.Rename(f.path, ready))
		}
		if err == nil && len(written) > 0 {
			err = durable.SyncDir(s.env.Files, s.staging)
		}
		return errors.Wrap(err, "stage output")
	}
}

func (s *sink) Switch(change *compute.Change, epoch compute.Epoch) {
	s.epoch = epoch
	for _, a := range removedActors(change, s.env.State.Fragment) {
		delete(s.tasks, a.ID)
	}
}

func (s *sink) Commit(commit compute.Commit) error {
	return errors.Wrapf(s.publish(commit), "publish epoch %d", commit.Epoch)
}

func (s *sink) publish(commit compute.Commit) error {
	root := s.env.Files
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

func (s *sink) Close() {
	for _, t := range s.tasks {
		if t.file != nil {
			_ = t.file.file.Close()
			_ = s.env.Files.Remove(t.file.path) // If this fails, a later commit does it.
		}
	}
}

type sinkTask struct {
	*sink
	file *stagedFile
}

type stagedFile struct {
	*bufio.Writer
	file *os.File
	path string
}

func (t *sinkTask) Process(_ context.Context, record []byte) error {
	if t.file == nil {
		path := filepath.Join(t.staging, fmt.Sprintf("%020d-%s.open", t.epoch, rand.Text()))
		file, err := durable.Create(t.env.Files, path)
		if err != nil {
			return errors.Wrap(err, "stage output")
		}
		t.file = &stagedFile{Writer: bufio.NewWriterSize(file, 16<<10), file: file, path: path}
	}
	if t.env.Tap != nil {
		t.env.Tap(record)
	}
	_, _ = t.file.Write(record) // An error sticks, and WriteByte returns it.
	return t.file.WriteByte('\n')
}

func (*sinkTask) Poll() (time.Duration, error) { return Never, nil }
