package state

import (
	"maps"
	"slices"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// Positions is how far each split of a source has been read. It is not safe for
// concurrent use.
//
// A worker saves the positions that it changes, and reads the others' when it is given
// splits. So that a position outlives its reader, even while it has no next one, every
// new layout makes it the charge of the worker that owns the vnode of its split's id.
type Positions struct {
	chain chain
	marks bool // Finished splits are remembered.

	fragment  compute.Fragment // As of the last Commit.
	committed compute.Epoch
	entries   map[string]*entry
	dirty     []*entry
	read      progress
	behind    bool // Other workers may have saved something that this one needs.
	rebase    bool
}

// Position is engine.Position, which documents it.
type Position struct {
	Offset      int64
	Fingerprint string
}

type entry struct {
	id            string
	epoch         compute.Epoch
	at            Position
	done, deleted bool

	mine   bool // This worker's chain has it, or will.
	shared bool // Another chain may have it too.
	dirty  bool
}

// NewPositions returns the state of a worker that reads nothing yet. With marks, it
// remembers finished splits, as a source must if its listing can repeat them.
func NewPositions(store Store, marks bool) *Positions {
	return &Positions{chain: chain{Store: store}, marks: marks}
}

// Refresh reads what other workers have committed. Call it before taking on splits.
func (p *Positions) Refresh() error {
	from, epoch, saved := p.chain.origin(p.fragment, p.committed)
	if !p.behind || !saved {
		return nil
	}
	l, err := from.listFor(epoch)
	if err != nil {
		return err
	}
	read, err := from.load(l, epoch, vnode.Full(p.fragment.Layout.VNodeCount()), p.read, p.merge)
	if err == nil {
		p.read, p.behind = read, false
	}
	return err
}

func (p *Positions) merge(checkpoint *enginepb.Checkpoint, _ vnode.Bitmap) {
	for _, saved := range checkpoint.GetPositions() {
		if e := p.entry(saved.GetSplitId()); compute.Epoch(saved.GetEpoch()) > e.epoch {
			e.epoch, e.shared = compute.Epoch(saved.GetEpoch()), true
			e.at = Position{Offset: saved.GetOffset(), Fingerprint: string(saved.GetFingerprint())}
			e.done, e.deleted = saved.GetDone(), saved.GetDeleted()
		}
	}
}

func (p *Positions) entry(id string) *entry {
	if p.entries[id] == nil {
		p.entries[id] = &entry{id: id}
	}
	return p.entries[id]
}

// Get returns where to read a split from, or that it was finished.
func (p *Positions) Get(id string) (at Position, done bool) {
	if e := p.entries[id]; e != nil {
		return e.at, e.done
	}
	return Position{}, false
}

// Advance records a split's position.
func (p *Positions) Advance(id string, at Position) { p.set(id, at, false, false) }

// Finish records that a split was read to its end.
func (p *Positions) Finish(id string) {
	if p.marks {
		p.set(id, Position{}, true, false)
	} else {
		p.Delete(id)
	}
}

// Delete forgets the offset of a split that will not be read on.
func (p *Positions) Delete(id string) {
	if e := p.entries[id]; e != nil && !e.done {
		p.set(id, Position{}, false, true)
	}
}

func (p *Positions) set(id string, at Position, done, deleted bool) {
	e := p.entry(id)
	if e.at == at && e.done == done && e.deleted == deleted {
		return
	}
	if e.at, e.done, e.deleted, e.mine = at, done, deleted, true; !e.dirty {
		e.dirty, p.dirty = true, append(p.dirty, e)
	}
}

// Cut copies the positions as of a barrier, and returns the function that saves the copy.
func (p *Positions) Cut(b compute.Barrier) (save func() error) {
	base, changed := p.rebase || p.chain.needsBase(b), p.dirty
	for _, e := range changed {
		e.epoch, e.dirty = b.Epoch, false
		// A deletion must be remembered for as long as an older copy might be taken for the truth.
		if e.deleted && !e.shared && !p.marks {
			delete(p.entries, e.id)
		}
	}
	if base {
		changed = slices.DeleteFunc(slices.Collect(maps.Values(p.entries)), func(e *entry) bool { return !e.mine })
	}
	checkpoint := &enginepb.Checkpoint{}
	for _, e := range changed {
		checkpoint.Positions = append(checkpoint.Positions, &enginepb.Position{
			SplitId: e.id, Epoch: uint64(e.epoch), Offset: e.at.Offset, Fingerprint: []byte(e.at.Fingerprint), Done: e.done, Deleted: e.deleted,
		})
	}
	p.dirty, p.rebase = nil, false
	vnodes := p.fragment.VNodes()
	return func() error { return p.chain.append(b, base, vnodes, checkpoint) }
}

// SavedBytes returns the size of the last file that was saved.
func (p *Positions) SavedBytes() uint64 { return uint64(p.chain.saved) }

// Commit takes note of a committed epoch, and of the change that came with it.
func (p *Positions) Commit(commit compute.Commit) error {
	p.committed = commit.Epoch
	// Splits change reader only at a change, or by being listed again.
	p.behind = p.behind || p.marks || commit.Change != nil
	if commit.Change != nil {
		before := commit.Change.Before.Fragment(p.chain.Fragment)
		p.fragment = commit.Change.After.Fragment(p.chain.Fragment)
		if len(before.Actors) == 0 || len(p.fragment.Actors) == 0 || !sameLayout(before.Layout, p.fragment.Layout) {
			if err := p.takeCharge(); err != nil {
				return err
			}
		}
	}
	return p.chain.clean(commit)
}

// takeCharge begins afresh from the committed positions. All the fragment's workers do so
// at the same epoch, so no older copy survives it, and deletions can be forgotten.
func (p *Positions) takeCharge() error {
	p.entries, p.dirty, p.read, p.rebase = map[string]*entry{}, nil, nil, true
	if len(p.fragment.Actors) == 0 {
		return nil
	}
	if err := p.Refresh(); err != nil {
		return err
	}
	vnodes, count := p.fragment.VNodes(), p.fragment.Layout.VNodeCount()
	for id, e := range p.entries {
		if e.mine = vnodes.Has(vnode.OfString(id, count)); e.deleted {
			delete(p.entries, id)
		}
	}
	return nil
}

func sameLayout(a, b *workerslot.Layout) bool {
	return slices.EqualFunc(a.Actors(), b.Actors(), func(x, y workerslot.Actor) bool {
		return x.Worker == y.Worker && x.VNodes.Equal(y.VNodes)
	})
}
