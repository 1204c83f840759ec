package workerslot

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
)

// Counts is a number of actors for each worker, or a signed change in it.
// A missing worker counts as zero.
type Counts map[WorkerID]int

// Total returns the sum over all workers.
func (c Counts) Total() int {
	total := 0
	for _, n := range c {
		total += n
	}
	return total
}

// Workers returns the keys of c in ascending order.
func (c Counts) Workers() []WorkerID {
	workers := slices.AppendSeq(make([]WorkerID, 0, len(c)), maps.Keys(c))
	slices.Sort(workers)
	return workers
}

// check returns the workers and the total, if that many actors can share the vnodes.
func (c Counts) check(vnodes int) (workers []WorkerID, total int, err error) {
	workers = c.Workers()
	for _, w := range workers {
		n := c[w]
		if n < 0 || n > vnodes { // the upper bound keeps the total from overflowing
			return nil, 0, errors.Newf("worker %d cannot have %d actors of a fragment with %d vnodes", w, n, vnodes)
		}
		total += n
	}
	if total == 0 {
		return nil, 0, errors.New("a fragment needs at least one actor")
	}
	if total > vnodes {
		return nil, 0, errors.Newf("%d actors are more than the fragment's %d vnodes", total, vnodes)
	}
	return workers, total, nil
}
