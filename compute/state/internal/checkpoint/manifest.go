package checkpoint

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/statepb"
	"github.com/metad/metad/compute/state/internal/storage"
	"github.com/metad/metad/vnode"
)

const (
	// A barrier's file ends with its manifest's length, its manifest's checksum, and this.
	magic      = "metadks1"
	footerSize = 4 + 4 + len(magic)

	// firstRead is how much of a file's end is read in the hope that it has the whole manifest.
	firstRead = 32 << 10
)

// Manifest is the state that one worker had at one epoch.
type Manifest struct {
	File   File
	VNodes vnode.Bitmap
	// Chains lacks the vnodes that have never had a key.
	Chains map[vnode.ID]Chain
	// Compacting, if not 0, is the epoch of the parts that the worker is still to use.
	Compacting compute.Epoch
}

// Save saves a barrier's draft with its manifest, and returns the file's size.
// The draft is of no use afterwards.
func (f Folder) Save(ctx context.Context, m Manifest, draft *Draft) (int64, error) {
	defer draft.discard()
	draft.name(m.File)
	encoded, err := m.encode()
	if err != nil {
		return 0, err
	}
	tail := binary.BigEndian.AppendUint32(encoded, uint32(len(encoded)))
	tail = binary.BigEndian.AppendUint32(tail, crc32.Checksum(encoded, castagnoli))
	draft.buffer.Write(append(tail, magic...))
	return draft.Size(), f.storage.Write(ctx, f.name(m.File), draft.content)
}

func (m Manifest) encode() ([]byte, error) {
	out := &statepb.Manifest{CompactingEpoch: uint64(m.Compacting)}
	for r := range m.VNodes.Ranges() {
		out.Vnodes = append(out.Vnodes, &statepb.Span{First: uint32(r.First), Last: uint32(r.Last)})
	}
	for _, v := range slices.Sorted(maps.Keys(m.Chains)) {
		out.Chains = append(out.Chains, &statepb.Chain{Vnode: uint32(v), SinceEpoch: uint64(m.Chains[v].Since), Pieces: m.Chains[v].Pieces})
	}
	return proto.Marshal(out)
}

func decodeManifest(file File, encoded []byte) (m Manifest, err error) {
	in := &statepb.Manifest{}
	if err := proto.Unmarshal(encoded, in); err != nil {
		return m, err
	}
	m = Manifest{File: file, Chains: map[vnode.ID]Chain{}, Compacting: compute.Epoch(in.GetCompactingEpoch())}
	for _, c := range in.GetChains() {
		m.Chains[vnode.ID(c.GetVnode())] = Chain{Pieces: c.GetPieces(), Since: compute.Epoch(c.GetSinceEpoch())}
	}
	var ranges []vnode.Range
	for _, span := range in.GetVnodes() {
		ranges = append(ranges, vnode.Range{First: vnode.ID(span.GetFirst()), Last: vnode.ID(span.GetLast())})
	}
	m.VNodes, err = vnode.FromRanges(vnode.MaxCount, ranges...)
	return m, err
}

// Chains returns the chains of some vnodes as of a committed epoch, empty ones included, and the
// vnodes that no manifest of that epoch has.
func (f Folder) Chains(ctx context.Context, epoch compute.Epoch, wanted vnode.Bitmap) (chains map[vnode.ID]Chain, missing vnode.Bitmap, err error) {
	files, err := f.list(ctx, fmt.Sprintf("%d-", epoch))
	if err != nil {
		return nil, wanted, err
	}
	manifests, err := f.manifests(ctx, files, epoch)
	if err != nil {
		return nil, wanted, err
	}
	chains, missing = map[vnode.ID]Chain{}, wanted
	for _, m := range manifests {
		rest := missing.Minus(m.VNodes)
		for v := range missing.Minus(rest).All() {
			chains[v] = m.Chains[v]
		}
		missing = rest
	}
	return chains, missing, nil
}

// manifests reads those of an epoch that are among some files.
func (f Folder) manifests(ctx context.Context, files listing, epoch compute.Epoch) ([]Manifest, error) {
	found := slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(file File) bool { return file.Epoch != epoch || file.Part != 0 })
	manifests := make([]Manifest, len(found))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(storage.Parallelism)
	for i, file := range found {
		group.Go(func() (err error) {
			manifests[i], err = f.manifest(ctx, file, files[file])
			return err
		})
	}
	return manifests, group.Wait()
}

func (f Folder) manifest(ctx context.Context, file File, size int64) (Manifest, error) {
	name := f.name(file)
	fail := func(err error) (Manifest, error) {
		return Manifest{}, errors.Wrapf(err, "read %s", f.storage.Path(name))
	}
	if size < int64(footerSize) {
		return fail(errDamaged("it is cut short"))
	}
	tail, err := f.storage.ReadAll(ctx, name, max(size-firstRead, 0), -1)
	if err != nil {
		return Manifest{}, err
	}
	end := len(tail) - footerSize
	if end < 0 || string(tail[len(tail)-len(magic):]) != magic {
		return fail(errDamaged("it does not end with a manifest"))
	}
	length, checksum := int64(binary.BigEndian.Uint32(tail[end:])), binary.BigEndian.Uint32(tail[end+4:])
	start, encoded := size-int64(footerSize)-length, tail[max(int64(end)-length, 0):end]
	if lacking := length - int64(len(encoded)); lacking > 0 && start >= 0 {
		head, err := f.storage.ReadAll(ctx, name, start, lacking)
		if err != nil {
			return Manifest{}, err
		}
		encoded = slices.Concat(head, encoded)
	}
	if start < 0 || crc32.Checksum(encoded, castagnoli) != checksum {
		return fail(errDamaged("its manifest has the wrong checksum"))
	}
	m, err := decodeManifest(file, encoded)
	if err != nil {
		return fail(err)
	}
	return m, nil
}
