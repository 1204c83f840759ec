package state

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/internal/durable"
	"github.com/metad/metad/workerslot"
)

// Store is the folder of one fragment.
type Store struct {
	Root     *os.Root
	Cluster  string
	Fragment compute.FragmentID
	// Worker is the writer.
	Worker workerslot.WorkerID
}

type chainID struct {
	worker workerslot.WorkerID
	base   compute.Epoch
}

func (s Store) dir() string { return filepath.Join(s.Cluster, fmt.Sprint(s.Fragment)) }

func (s Store) path(id chainID, epoch compute.Epoch) string {
	return filepath.Join(s.dir(), fmt.Sprintf("%d-%d-%d", epoch, id.worker, id.base))
}

// Forget deletes all the fragment's state.
func (s Store) Forget() error { return s.Root.RemoveAll(s.dir()) }

// listing is the epochs of each chain, ascending.
type listing map[chainID][]compute.Epoch

// lacks reports whether no chain has a file of an epoch.
func (l listing) lacks(epoch compute.Epoch) bool {
	for _, epochs := range l {
		if slices.Contains(epochs, epoch) {
			return false
		}
	}
	return true
}

func (s Store) list() (listing, error) {
	names, err := durable.Names(s.Root, s.dir())
	chains := listing{}
	for _, name := range names {
		var n []uint64
		for part := range strings.SplitSeq(name, "-") {
			number, _ := strconv.ParseUint(part, 10, 64)
			n = append(n, number)
		}
		if len(n) == 3 && !slices.Contains(n, 0) {
			id := chainID{worker: workerslot.WorkerID(n[1]), base: compute.Epoch(n[2])}
			chains[id] = append(chains[id], compute.Epoch(n[0]))
		}
	}
	for _, epochs := range chains {
		slices.Sort(epochs)
	}
	return chains, err
}

// write returns the file's size. It needs no temporary name: nothing reads an epoch
// before it commits.
func (s Store) write(id chainID, epoch compute.Epoch, checkpoint *enginepb.Checkpoint) (int, error) {
	data, err := proto.Marshal(checkpoint)
	if err != nil {
		return 0, err
	}
	file, err := durable.Create(s.Root, s.path(id, epoch))
	if err != nil {
		return 0, err
	}
	size, err := file.Write(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
	return size, cmp.Or(err, durable.Close(file), durable.SyncDir(s.Root, s.dir()))
}

func (s Store) read(id chainID, epoch compute.Epoch) (*enginepb.Checkpoint, error) {
	data, err := s.Root.ReadFile(s.path(id, epoch))
	if err != nil {
		return nil, err
	}
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errors.Newf("%s is corrupt", s.path(id, epoch))
	}
	checkpoint := &enginepb.Checkpoint{}
	return checkpoint, errors.Wrap(proto.Unmarshal(data[:end], checkpoint), s.path(id, epoch))
}

// sweep deletes the chains that end before a committed epoch and have none to keep. Its
// caller has committed state after that epoch.
func (s Store) sweep(before compute.Epoch, keep []compute.Epoch) error {
	chains, err := s.list()
	if err == nil {
		err = s.narrowMarks(before, keep, chains)
	}
	for id, epochs := range chains {
		if epochs[len(epochs)-1] >= before || slices.ContainsFunc(keep, func(k compute.Epoch) bool { return slices.Contains(epochs, k) }) {
			continue
		}
		for _, epoch := range epochs {
			err = cmp.Or(err, durable.IgnoreMissing(s.Root.Remove(s.path(id, epoch))))
		}
	}
	return errors.Wrap(err, "delete old state")
}
