package catalog

import (
	"iter"
	"time"
)

// MaxEvents is how many of the latest events are kept.
const MaxEvents = 1000

// An Event is something that happened to a job or a worker, and why.
type Event struct {
	// Sequence counts from 1.
	Sequence               uint64
	Time                   time.Time
	Kind, Subject, Message string
	// Caller is who asked for the change. It is empty for what the leader did by itself.
	Caller string
}

// A Receipt lets a retried request get its first answer.
type Receipt struct {
	ID RequestID
	// Digest identifies what was asked.
	Digest uint64
	Time   time.Time
	// Answer is opaque.
	Answer []byte
	// Starting, unless 0, is the job whose start the answer still waits for.
	Starting JobID
	// Failure, unless empty, says why that start failed, and is then the answer.
	Failure string
}

// Events yields the kept events whose sequence is above after, oldest first.
func (c *Catalog) Events(after uint64) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		c.events.Ascend(after, func(sequence uint64, e Event) bool { return sequence == after || yield(e) })
	}
}

// AddEvent gives the event the next sequence, and forgets the oldest beyond MaxEvents.
func (c *Catalog) AddEvent(e Event) {
	last, _, _ := c.events.Max()
	e.Sequence = last + 1
	c.events.Set(e.Sequence, e)
	c.touched.events.add(e.Sequence)
	if c.events.Len() > MaxEvents {
		oldest, _, _ := c.events.PopMin()
		c.touched.events.add(oldest)
	}
}

// Receipt returns the receipt of a committed request, or nil.
func (c *Catalog) Receipt(id RequestID) *Receipt {
	r, _ := c.receipts.Get(id)
	return r
}

// Receipts yields all receipts.
func (c *Catalog) Receipts() iter.Seq[*Receipt] { return values(c.receipts) }

// ReceiptCount returns the number of receipts.
func (c *Catalog) ReceiptCount() int { return c.receipts.Len() }

// PutReceipt adds or replaces a receipt.
func (c *Catalog) PutReceipt(r *Receipt) {
	c.receipts.Set(r.ID, r)
	c.touched.receipts.add(r.ID)
}

// DeleteReceipt forgets a receipt.
func (c *Catalog) DeleteReceipt(id RequestID) {
	c.receipts.Delete(id)
	c.touched.receipts.add(id)
}
