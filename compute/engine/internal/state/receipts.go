package state

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/workerslot"
)

// Receipts keeps what a sink's transactions said when they were prepared, until they are published.
// A worker's receipts of an epoch are in one file, if it has any:
//
//	<cluster>/<fragment>/receipts-<epoch>-<worker>
//
// A worker publishes its own. The heir, which is the worker that has vnode 0, publishes all at the start
// of a run, and those of the workers that a change takes off the fragment: these could die unnoticed.
type Receipts struct {
	store Store
	own   [][]byte // Those of the last barrier.
	saved int
	// sweeps says that files of aborted epochs may be left, which the next commit will be later than.
	sweeps bool
}

// NewReceipts returns the receipts of a worker that has prepared nothing yet.
func NewReceipts(store Store) *Receipts { return &Receipts{store: store} }

func (r *Receipts) prefix() string { return r.store.dir() + "receipts-" }

func (r *Receipts) path(epoch compute.Epoch, worker workerslot.WorkerID) string {
	return fmt.Sprintf("%s%d-%d", r.prefix(), epoch, worker)
}

// Save makes a barrier's receipts durable.
func (r *Receipts) Save(epoch compute.Epoch, receipts [][]byte) (err error) {
	if r.own, r.saved = receipts, 0; len(receipts) > 0 {
		r.saved, err = r.store.write(r.path(epoch, r.store.Worker), &enginepb.Checkpoint{Receipts: receipts})
	}
	return errors.Wrapf(err, "save epoch %d", epoch)
}

// SavedBytes returns the size of the last barrier's file.
func (r *Receipts) SavedBytes() uint64 { return uint64(r.saved) }

// Publish passes to publish the receipts of a committed epoch that fall to this worker, and then deletes them.
func (r *Receipts) Publish(commit compute.Commit, publish func(receipts [][]byte) error) error {
	var staying []workerslot.WorkerID
	inherits := false
	if change := commit.Change; change != nil && !change.Stop {
		after := change.After.Fragment(r.store.Fragment)
		staying = workersOf(after)
		left := slices.ContainsFunc(workersOf(change.Before.Fragment(r.store.Fragment)), func(w workerslot.WorkerID) bool { return !slices.Contains(staying, w) })
		// A worker that joins the job knows nothing of who was there before it.
		inherits = after.VNodes().Has(0) && (left || change.Before == nil)
	}
	var receipts [][]byte
	var spent []string
	if len(r.own) > 0 && (len(staying) == 0 || slices.Contains(staying, r.store.Worker)) {
		receipts, spent = r.own, []string{r.path(commit.Epoch, r.store.Worker)}
	}
	if r.own = nil; inherits || r.sweeps {
		others, paths, err := r.collect(commit.Epoch, func(w workerslot.WorkerID) bool { return inherits && (commit.Start || !slices.Contains(staying, w)) })
		if err != nil {
			return err
		}
		receipts, spent, r.sweeps = append(receipts, others...), append(spent, paths...), commit.Start
	}
	if err := publish(receipts); err != nil || len(spent) == 0 {
		return err
	}
	return r.store.Shared.Remove(r.store.Run, spent...)
}

// collect reads some workers' receipts of a committed epoch. It also returns their files, and those of earlier
// epochs, which were published or aborted.
func (r *Receipts) collect(committed compute.Epoch, wanted func(workerslot.WorkerID) bool) (receipts [][]byte, spent []string, err error) {
	paths, err := r.store.Shared.List(r.store.Run, r.prefix())
	if err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		var epoch compute.Epoch
		var worker workerslot.WorkerID
		if _, err := fmt.Sscanf(strings.TrimPrefix(path, r.prefix()), "%d-%d", &epoch, &worker); err != nil {
			continue
		}
		if epoch == committed && wanted(worker) {
			file, err := r.store.read(r.store.Run, path)
			if err != nil && !errors.Is(err, fs.ErrNotExist) { // If it has gone, a zombie has published it.
				return nil, nil, err
			}
			receipts = append(receipts, file.GetReceipts()...)
		} else if epoch >= committed {
			continue
		}
		spent = append(spent, path)
	}
	return receipts, spent, nil
}

func workersOf(f compute.Fragment) (workers []workerslot.WorkerID) {
	if f.Layout == nil {
		return nil
	}
	for _, a := range f.Layout.Actors() {
		workers = append(workers, a.Worker)
	}
	slices.Sort(workers)
	return slices.Compact(workers)
}
