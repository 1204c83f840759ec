package snapshot

import (
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/internal/origins"
	"github.com/metad/metad/vnode"
)

func init() { origins.Linked.Store(true) }

// State is one fragment's state in one run of its job. It is not safe for concurrent use.
type State[T any] struct {
	dir, name string
	host      *compute.Host
	fragment  compute.Fragment // As of the last change.
	owned     map[vnode.ID]*T
}

// New returns the state of the fragment with that name. It owns no vnode until the run's first
// Commit. The folder must exist.
func New[T any](dir string, host *compute.Host, fragment string) *State[T] {
	return &State[T]{dir: dir, name: fragment, host: host, owned: map[vnode.ID]*T{}}
}

// Of returns the value of a key's vnode, to read and to change; in a new fragment, the zero T.
// It returns nil if the vnode is another worker's, or is on its way here.
func (s *State[T]) Of(key string) *T {
	if len(s.owned) == 0 {
		return nil
	}
	return s.owned[s.fragment.Hash.OfString(key, s.fragment.Layout.VNodeCount())]
}

// At is Of for a vnode, such as the one that stands for a Kafka partition.
func (s *State[T]) At(v vnode.ID) *T { return s.owned[v] }

// Barrier saves the values durably. It gives up the vnodes that leave, since a later change to
// them would not reach their next owner.
func (s *State[T]) Barrier(barrier compute.Barrier) error {
	if len(s.owned) == 0 {
		return nil
	}
	if err := s.files().write(barrier.Epoch, s.host.Worker, s.owned); err != nil {
		return errors.Wrapf(err, "saving fragment %s", s.name)
	}
	if barrier.Change != nil {
		for v := range barrier.Change.Lost(s.fragment.ID).All() {
			delete(s.owned, v)
		}
	}
	return nil
}

// Commit loads the vnodes gained, and deletes the files of the older epochs that need not be kept.
func (s *State[T]) Commit(commit compute.Commit) error {
	if commit.Change != nil {
		if err := s.gain(commit.Change, commit.Epoch); err != nil {
			return errors.Wrapf(err, "loading fragment %s as of epoch %d", s.name, commit.Epoch)
		}
	}
	return s.files().remove(func(e compute.Epoch) bool { return e < commit.Epoch && !slices.Contains(commit.Keep, e) })
}

func (s *State[T]) gain(change *compute.Change, epoch compute.Epoch) error {
	i := slices.IndexFunc(change.After.Fragments, func(f compute.Fragment) bool { return f.Name == s.name })
	if i < 0 {
		return errors.New("the job has no such fragment")
	}
	s.fragment = change.After.Fragments[i]
	gained := slices.Collect(change.Gained(s.fragment.ID).All())
	if len(gained) == 0 {
		return nil
	}
	saved := map[vnode.ID]*T{}
	at, expected := s.fragment.StateAt(epoch)
	source := filesOf(s.dir, s.host.Cluster, at.Fragment)
	if err := source.read(at.Epoch, &saved); err != nil {
		return err
	}
	for _, v := range gained {
		switch {
		case !expected:
			s.owned[v] = new(T)
		case saved[v] != nil:
			s.owned[v] = saved[v]
		default:
			return errors.Newf("vnode %d is missing from %s%s", v, s.dir, source.whyMissing(at.Epoch))
		}
	}
	return nil
}

func (s *State[T]) files() files { return filesOf(s.dir, s.host.Cluster, s.fragment.ID) }

// Forget deletes all that was saved of a fragment. Call it from Engine.Forget.
func Forget(dir, cluster string, fragment compute.FragmentID) error {
	return filesOf(dir, cluster, fragment).remove(func(compute.Epoch) bool { return true })
}
