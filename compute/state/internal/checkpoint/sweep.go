package checkpoint

import (
	"context"
	"maps"
	"slices"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
)

// Sweeper deletes a folder's old files. It is not safe for concurrent use.
type Sweeper struct {
	Folder Folder
	// pinned is the files that each kept epoch uses, which never change.
	pinned map[compute.Epoch]map[File]bool
}

// Sweep deletes the files from before a committed epoch that neither it nor an epoch to keep uses.
//
// A later manifest can use only what this epoch's manifests use, the parts that they say are being
// written, and files of this epoch or later. So what is needless now stays needless for ever, and a
// zombie's sweep is safe, however late. Sweep does nothing unless it finds the manifests of all the
// fragment's vnodes.
func (s *Sweeper) Sweep(ctx context.Context, committed compute.Epoch, keep []compute.Epoch, vnodeCount int) error {
	files, err := s.Folder.list(ctx, "")
	if err != nil {
		return err
	}
	manifests, err := s.Folder.manifests(ctx, files, committed)
	if err != nil {
		return err
	}
	uncovered := vnode.Full(vnodeCount)
	for _, m := range manifests {
		uncovered = uncovered.Minus(m.VNodes)
	}
	if uncovered.Len() > 0 {
		return nil
	}
	if err := s.pin(ctx, files, keep); err != nil {
		return err
	}
	used := filesUsed(manifests)
	for _, pinned := range s.pinned {
		maps.Copy(used, pinned)
	}
	var needless []string
	for file := range files {
		inCompaction := func(m Manifest) bool {
			return file.Part > 0 && file.Epoch == m.Compacting && file.Worker == m.File.Worker
		}
		if file.Epoch < committed && !used[file] && !slices.ContainsFunc(manifests, inCompaction) {
			needless = append(needless, s.Folder.name(file))
		}
	}
	return s.Folder.storage.Remove(ctx, needless...)
}

func (s *Sweeper) pin(ctx context.Context, files listing, keep []compute.Epoch) error {
	pinned := map[compute.Epoch]map[File]bool{}
	for _, epoch := range keep {
		if pinned[epoch] = s.pinned[epoch]; len(pinned[epoch]) == 0 {
			manifests, err := s.Folder.manifests(ctx, files, epoch)
			if err != nil {
				return err
			}
			pinned[epoch] = filesUsed(manifests)
		}
	}
	s.pinned = pinned
	return nil
}

func filesUsed(manifests []Manifest) map[File]bool {
	used := map[File]bool{}
	for _, m := range manifests {
		used[m.File] = true
		for _, chain := range m.Chains {
			for _, p := range chain.Pieces {
				used[fileOf(p)] = true
			}
		}
	}
	return used
}
