// Package journal holds the leader's catalog, and tracks its edits on their way to the store.
//
// There are two catalogs. Decisions read and edit the head. The durable one follows as batches of
// those edits are stored, one batch at a time; all that is edited meanwhile shares the next. Nothing
// that rests on an edit may leave the leader before that edit is durable, so whoever has such a thing
// to send gives the journal a Waiter, and gets it back when the time has come.
//
// A write never fails: it lands, or the term is over and the journal is thrown away.
package journal

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A Waiter is something to do once the edits so far are durable. Each package has its own types of them.
type Waiter interface{ AwaitsWrite() }

// A Journal is the catalog of one term.
type Journal struct {
	clock         *clock.Clock
	head, durable *catalog.Catalog
	termStored    bool

	writing *catalog.Batch
	// afterWriting waits for the batch that is being written, and afterNext for the one after it.
	afterWriting, afterNext []Waiter

	stamps uint64      // how many this term has given out
	next   catalog.IDs // never above the head's Reserved
	// held counts the actors that changes are about to add to each worker, beyond those in the head.
	held workerslot.Counts
	load *scale.Load
	// lacksOrigin has the workers whose last Hello in this term did not list the capability "origin".
	lacksOrigin map[workerslot.WorkerID]bool
	version     uint64
}

// New begins the term after the catalog's last, and takes the catalog over. The first batch stores
// that term. The cluster gets the id unless it has one.
func New(stored *catalog.Catalog, clusterID string, c *clock.Clock) *Journal {
	durable, header := stored.Clone(), stored.Header()
	header.ClusterID = cmp.Or(header.ClusterID, clusterID)
	header.Term++
	stored.SetHeader(header)
	return &Journal{
		clock: c, head: stored, durable: durable, next: header.Reserved,
		held: workerslot.Counts{}, lacksOrigin: map[workerslot.WorkerID]bool{},
	}
}

// Head returns the catalog that decisions read and edit.
func (j *Journal) Head() *catalog.Catalog { return j.head }

// Durable returns the catalog as it is stored. It must only be read.
func (j *Journal) Durable() *catalog.Catalog { return j.durable }

// TermStored reports whether the first batch is durable. Until then the leader may decide nothing.
func (j *Journal) TermStored() bool { return j.termStored }

// Version grows whenever the durable catalog or the held room changes.
func (j *Journal) Version() uint64 { return j.version }

// Logf adds an event for operators, which is stored with the edits that it explains.
func (j *Journal) Logf(kind, subject, format string, args ...any) {
	j.LogByf("", kind, subject, format, args...)
}

// LogByf is Logf for a change that a caller has asked for.
func (j *Journal) LogByf(caller, kind, subject, format string, args ...any) {
	j.head.AddEvent(catalog.Event{Time: j.clock.Now(), Kind: kind, Subject: subject, Message: quote.Clip(fmt.Sprintf(format, args...)), Caller: caller})
}

// Configs returns those of a job, as it is in the head and as it is stored.
func (j *Journal) Configs(id catalog.JobID) (configs []string) {
	for _, version := range slices.Compact([]*catalog.Job{j.head.Job(id), j.durable.Job(id)}) {
		if version != nil {
			for _, f := range version.Fragments {
				configs = append(configs, f.Config)
			}
		}
	}
	return configs
}

// Defer keeps w until every edit so far is durable, and then Stored yields it. If they all are
// already, it reports false, and the caller goes on at once.
func (j *Journal) Defer(w Waiter) bool {
	switch {
	case j.needsWrite():
		j.afterNext = append(j.afterNext, w)
	case j.writing != nil:
		j.afterWriting = append(j.afterWriting, w)
	default:
		return false
	}
	return true
}

func (j *Journal) needsWrite() bool { return j.head.Dirty() || len(j.afterNext) > 0 }

// Writing reports whether a batch is on its way to the store.
func (j *Journal) Writing() bool { return j.writing != nil }

// Flush returns the next batch to store. It is nil if there is no need, or one is being written.
func (j *Journal) Flush() *catalog.Batch {
	if j.writing != nil || !j.needsWrite() {
		return nil
	}
	j.writing, j.afterWriting, j.afterNext = j.head.Seal(), j.afterNext, nil
	return j.writing
}

// Stored records that the last batch is durable, and yields what waited for it, in the order of
// the calls to Defer. The caller must take them all.
func (j *Journal) Stored() iter.Seq[Waiter] {
	return func(yield func(Waiter) bool) {
		j.durable, j.termStored = j.writing.Catalog(), true
		j.version++
		for i := 0; i < len(j.afterWriting); i++ { //nolint:intrange // Acting on one waiter may add another to the list.
			if !yield(j.afterWriting[i]) {
				break
			}
		}
		j.writing, j.afterWriting = nil, nil
	}
}
