package catalog

import "github.com/metad/metad/workerslot"

// A Batch is the changes between two seals of a catalog. It is immutable, so another goroutine
// can encode and store it.
type Batch struct {
	before, after *Catalog
	touched       touched
}

// Catalog returns the catalog as it is once the batch is stored. It must only be read.
func (b *Batch) Catalog() *Catalog { return b.after }

// Dirty reports whether anything was put since the last Seal.
func (c *Catalog) Dirty() bool {
	t := c.touched
	return c.header != c.sealed.header ||
		len(t.workers)+len(t.jobs)+len(t.checkpoints)+len(t.events)+len(t.receipts)+len(t.tombstones)+len(t.savepoints)+len(t.backups) > 0
}

// Seal returns the changes since the last Seal, or since New or LoadRecords.
func (c *Catalog) Seal() *Batch {
	c.stored = c.stored || c.Dirty()
	b := &Batch{before: c.sealed, after: c.Clone(), touched: c.touched}
	c.sealed, c.touched = b.after, touched{}
	return b
}

// touched is where two catalogs may differ, so that a write costs what changed.
type touched struct {
	workers     set[workerslot.WorkerID]
	jobs        set[JobID]
	checkpoints set[JobID] // jobs of which only the committed epoch changed, unless they are in jobs too
	events      set[uint64]
	receipts    set[RequestID]
	tombstones  set[FragmentID]
	savepoints  set[string]
	backups     set[uint64]
}

type set[K comparable] map[K]struct{}

func (s *set[K]) add(key K) {
	if *s == nil {
		*s = set[K]{}
	}
	(*s)[key] = struct{}{}
}
