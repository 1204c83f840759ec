package state

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/compute/state"
	"github.com/metad/metad/workerslot"
)

// Store is one run's access to the folder of one fragment.
type Store struct {
	Shared *state.Store
	// Run ends with the run.
	Run      context.Context
	Cluster  string
	Fragment compute.FragmentID
	// Worker is the writer.
	Worker workerslot.WorkerID
}

type chainID struct {
	worker workerslot.WorkerID
	base   compute.Epoch
}

func (s Store) dir() string { return fmt.Sprintf("%s/%d/", s.Cluster, s.Fragment) }

func (s Store) path(id chainID, epoch compute.Epoch) string {
	return s.dir() + fmt.Sprintf("%d-%d-%d", epoch, id.worker, id.base)
}

// listing is the files in the folder.
type listing struct {
	chains map[chainID][]compute.Epoch // Ascending.
	marks  []mark
}

// having returns the chains that have a file of an epoch.
func (l listing) having(epoch compute.Epoch) (ids []chainID) {
	for id, epochs := range l.chains {
		if slices.Contains(epochs, epoch) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s Store) list() (listing, error) {
	paths, err := s.Shared.List(s.Run, s.dir())
	l := listing{chains: map[chainID][]compute.Epoch{}}
	for _, p := range paths {
		parts := strings.Split(path.Base(p), "-")
		var n []uint64
		for _, part := range parts {
			number, _ := strconv.ParseUint(part, 10, 64)
			n = append(n, number)
		}
		switch kind := markKind(parts[0]); {
		case len(n) == 3 && !slices.Contains(n, 0):
			id := chainID{worker: workerslot.WorkerID(n[1]), base: compute.Epoch(n[2])}
			l.chains[id] = append(l.chains[id], compute.Epoch(n[0]))
		case len(n) == 2 && (kind == statelessAfter || kind == emptyAt):
			l.marks = append(l.marks, mark{kind, compute.Epoch(n[1])})
		}
	}
	for _, epochs := range l.chains {
		slices.Sort(epochs)
	}
	return l, err
}

// write returns the file's size. It needs no temporary name: nothing reads an epoch
// before it commits.
func (s Store) write(name string, checkpoint *enginepb.Checkpoint) (int, error) {
	data, err := proto.Marshal(checkpoint)
	if err != nil {
		return 0, err
	}
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return len(data), s.Shared.WriteFile(s.Run, name, data)
}

// parallelReads is how many files are read at a time, since a bucket is slow to answer.
const parallelReads = 16

// readAll returns some files, in their order.
func (s Store) readAll(paths []string) ([]*enginepb.Checkpoint, error) {
	checkpoints := make([]*enginepb.Checkpoint, len(paths))
	group, ctx := errgroup.WithContext(s.Run)
	group.SetLimit(parallelReads)
	for i, name := range paths {
		group.Go(func() (err error) {
			checkpoints[i], err = s.read(ctx, name)
			return err
		})
	}
	return checkpoints, group.Wait()
}

func (s Store) read(ctx context.Context, name string) (*enginepb.Checkpoint, error) {
	data, err := s.Shared.ReadFile(ctx, name)
	if err != nil {
		return nil, err
	}
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errors.Newf("%s is corrupt", s.Shared.Path(name))
	}
	checkpoint := &enginepb.Checkpoint{}
	return checkpoint, errors.Wrap(proto.Unmarshal(data[:end], checkpoint), s.Shared.Path(name))
}

// sweep deletes the chains that end before a committed epoch and have none to keep. Its caller
// has committed state after that epoch. It reports whether any chain or mark may be left.
func (s Store) sweep(before compute.Epoch, keep []compute.Epoch) (left bool, err error) {
	l, err := s.list()
	if err == nil {
		err = s.narrowMarks(l, before, keep)
	}
	var needless []string
	for id, epochs := range l.chains {
		if epochs[len(epochs)-1] >= before || slices.ContainsFunc(keep, func(k compute.Epoch) bool { return slices.Contains(epochs, k) }) {
			left = true
			continue
		}
		for _, epoch := range epochs {
			needless = append(needless, s.path(id, epoch))
		}
	}
	if err == nil {
		err = s.Shared.Remove(s.Run, needless...)
	}
	return left || len(l.marks) > 0, errors.Wrap(err, "delete old state")
}
