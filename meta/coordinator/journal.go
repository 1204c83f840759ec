package coordinator

import "github.com/metad/metad/catalog"

// journal tracks the edits on their way to the store. One batch is written at a time, and all that
// is edited meanwhile shares the next.
type journal struct {
	writing      *catalog.Batch
	afterWriting []func()
	afterNext    []func()
	// snapshotWanted says that the store is to be copied after the next batch.
	snapshotWanted bool
}

// whenDurable calls then once every edit so far is stored, which may be now. Calls keep their order.
func (c *Coordinator) whenDurable(then func()) {
	j := &c.journal
	switch {
	case c.head.Dirty() || len(j.afterNext) > 0:
		j.afterNext = append(j.afterNext, then)
	case j.writing != nil:
		j.afterWriting = append(j.afterWriting, then)
	default:
		then()
	}
}

func (c *Coordinator) flushJournal() {
	c.pinForSnapshot()
	j := &c.journal
	if j.writing == nil && (c.head.Dirty() || len(j.afterNext) > 0) {
		j.writing, j.afterWriting, j.afterNext = c.head.Seal(), j.afterNext, nil
		c.effects.Store = j.writing
	}
}

func (c *Coordinator) stored() {
	j := &c.journal
	c.durable, c.leading, c.viewStale = j.writing.Catalog(), true, true
	for len(j.afterWriting) > 0 { // a call may add another
		then := j.afterWriting[0]
		j.afterWriting = j.afterWriting[1:]
		then()
	}
	j.writing, j.afterWriting = nil, nil
}

// reserve takes the ids below next. Workers may learn them only once the head is durable.
func (c *Coordinator) reserve(next catalog.IDs) {
	c.next = next
	h := c.head.Header()
	h.Reserved = catalog.IDs{
		Job:      cover(h.Reserved.Job, next.Job, 16),
		Fragment: cover(h.Reserved.Fragment, next.Fragment, 256),
		Actor:    cover(h.Reserved.Actor, next.Actor, 4096),
	}
	c.head.SetHeader(h)
}

// cover returns a reservation that reaches next, with a block to spare if it had to grow.
func cover[ID ~uint32](reserved, next, block ID) ID {
	if next <= reserved {
		return reserved
	}
	return max(next, next+block) // the sum may wrap
}
