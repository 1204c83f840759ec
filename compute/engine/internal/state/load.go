package state

import (
	"fmt"
	"path"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/vnode"
)

// progress is how far each chain has been read.
type progress map[chainID]compute.Epoch

// origin returns the folder and the epoch that hold a fragment's state as of a committed epoch, and
// whether there is any. They are a savepoint's if the fragment starts from one.
func (s Store) origin(f compute.Fragment, committed compute.Epoch) (from Store, epoch compute.Epoch, saved bool) {
	at, saved := f.StateAt(committed)
	s.Fragment = at.Fragment
	return s, at.Epoch, saved
}

// listFor lists the folder in order to load an epoch.
func (s Store) listFor(epoch compute.Epoch) (listing, error) {
	l, err := s.list()
	if err == nil && len(l.having(epoch)) == 0 && !l.savedNothing(epoch) {
		return s.list() // Another worker may have been replacing one mark by another.
	}
	return l, err
}

// load passes to apply, oldest first, the files of each chain that has some of the wanted
// vnodes as of a committed epoch, together with those vnodes. It skips the files that an
// earlier load has read, and returns how far this one got.
func (s Store) load(l listing, epoch compute.Epoch, wanted vnode.Bitmap, read progress, apply func(*enginepb.Checkpoint, vnode.Bitmap)) (progress, error) {
	now := progress{}
	if l.savedNothing(epoch) {
		return now, nil
	}
	ids := l.having(epoch)
	var paths []string
	for _, id := range ids {
		paths = append(paths, s.path(id, epoch))
	}
	heads, err := s.readAll(paths)
	if err != nil {
		return nil, err
	}
	for i, id := range ids {
		owned, err := vnodesOf(heads[i])
		if err != nil {
			return nil, errors.Wrap(err, s.Shared.Path(paths[i]))
		}
		rest := wanted.Minus(owned)
		if share := wanted.Minus(rest); share.Len() > 0 {
			between := slices.DeleteFunc(slices.Clone(l.chains[id]), func(e compute.Epoch) bool { return e <= read[id] || e >= epoch })
			if read[id] < epoch {
				if err := s.replay(id, read[id], between, heads[i], func(c *enginepb.Checkpoint) { apply(c, share) }); err != nil {
					return nil, err
				}
			}
			wanted, now[id] = rest, epoch
		}
	}
	if wanted.Len() > 0 {
		return nil, errors.Newf("the state of vnodes %s as of epoch %d is missing from %s: %s",
			wanted, epoch, s.Shared.Path(path.Clean(s.dir())), s.whyMissing(epoch))
	}
	return now, nil
}

// replay applies the files of a chain that follow previous: those of some epochs, and then head.
func (s Store) replay(id chainID, previous compute.Epoch, epochs []compute.Epoch, head *enginepb.Checkpoint, apply func(*enginepb.Checkpoint)) error {
	next := func(checkpoint *enginepb.Checkpoint) error {
		if follows := compute.Epoch(checkpoint.GetPreviousEpoch()); follows != previous {
			return errors.Newf("the state file %s is missing", s.Shared.Path(s.path(id, follows)))
		}
		apply(checkpoint)
		return nil
	}
	for some := range slices.Chunk(epochs, parallelReads) {
		var paths []string
		for _, epoch := range some {
			paths = append(paths, s.path(id, epoch))
		}
		checkpoints, err := s.readAll(paths)
		if err != nil {
			return err
		}
		for i, checkpoint := range checkpoints {
			if err := next(checkpoint); err != nil {
				return err
			}
			previous = some[i]
		}
	}
	return next(head)
}

// whyMissing tells the likely cause from the epochs that the fragment does have. The name of a
// chain's file begins with its epoch, and so does that of a file of counts.
func (s Store) whyMissing(epoch compute.Epoch) string {
	var files, same int
	var newest compute.Epoch
	later := map[compute.Epoch]bool{}
	for _, dir := range []string{s.dir(), s.dir() + "keyed/"} {
		paths, _ := s.Shared.List(s.Run, dir) // Without them the guess is only worse.
		for _, p := range paths {
			var e compute.Epoch
			if _, err := fmt.Sscanf(path.Base(p), "%d-", &e); err != nil {
				continue
			}
			if newest, files = max(newest, e), files+1; e == epoch {
				same++
			} else if e > epoch {
				later[e] = true
			}
		}
	}
	switch {
	case files == 0:
		return "there is none of this fragment's at all. Either this node does not share the others' storage, " +
			"or the cluster was restored from a backup, and the job had been dropped since"
	case same == 0 && len(later) > 0, len(later) > 1: // Later epochs may still use some of this one's files.
		return fmt.Sprintf("the job went on to epoch %d, and older state was deleted. The cluster was restored from a backup "+
			"or a copy of its store that is too old", newest)
	default:
		return fmt.Sprintf("a file named %d-WORKER has been deleted, or that worker wrote it to other storage", epoch)
	}
}

func vnodesOf(checkpoint *enginepb.Checkpoint) (vnode.Bitmap, error) {
	var ranges []vnode.Range
	for _, span := range checkpoint.GetVnodes() {
		ranges = append(ranges, vnode.Range{First: vnode.ID(span.GetFirst()), Last: vnode.ID(span.GetLast())})
	}
	return vnode.FromRanges(vnode.MaxCount, ranges...)
}
