package coordinator

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

const (
	// receiptLife is the promised hour, and a margin for the clocks of different leaders.
	receiptLife = 70 * time.Minute
	// forgetTimeout is how long a worker has to delete gone fragments' state before another is asked.
	forgetTimeout = 30 * time.Second
	// choreBatch bounds what one chore adds to a write or a message.
	choreBatch = 4000
)

// chores holds when each periodic duty is next due.
type chores struct {
	heartbeatAt, receiptsAt, forgetAt time.Time
	forgetter                         workerslot.WorkerID
}

func (c *Coordinator) doChores() {
	if !c.due(c.chores.heartbeatAt) {
		return
	}
	c.chores.heartbeatAt = c.now.Add(c.heartbeat())
	var attached []*session
	for w := range c.head.Workers() {
		if s := c.sessionOf(w.ID); s != nil {
			c.stepFor(s)
			attached = append(attached, s)
		}
	}
	if !c.now.Before(c.chores.receiptsAt) {
		c.expireReceipts()
	}
	if !c.now.Before(c.chores.forgetAt) && len(attached) > 0 {
		c.askToForget(attached)
	}
}

func (c *Coordinator) expireReceipts() {
	var expired []catalog.RequestID
	for r := range c.head.Receipts() {
		if c.now.Sub(r.Time) > receiptLife && len(expired) < choreBatch {
			expired = append(expired, r.ID)
		}
	}
	for _, id := range expired {
		c.head.DeleteReceipt(id)
	}
	if len(expired) < choreBatch {
		c.chores.receiptsAt = c.now.Add(time.Minute)
	}
}

// askToForget has one worker, each in turn, delete the state of fragments that are gone.
func (c *Coordinator) askToForget(attached []*session) {
	gone := c.durable.Tombstones()
	if len(gone) == 0 {
		return
	}
	s := attached[0]
	for _, candidate := range attached {
		if candidate.worker > c.chores.forgetter {
			s = candidate
			break
		}
	}
	c.chores.forgetter, c.chores.forgetAt = s.worker, c.now.Add(forgetTimeout)
	forget := &metadv1.Forget{FragmentIds: convert[uint32](gone[:min(len(gone), choreBatch)])}
	c.send(s, &metadv1.Item{Kind: &metadv1.Item_Forget{Forget: forget}})
}

func (c *Coordinator) onForgotten(w workerslot.WorkerID, ids []uint32) {
	for _, id := range ids {
		c.head.DeleteTombstone(catalog.FragmentID(id))
	}
	if len(ids) > 0 {
		c.excuseForgetter(w)
	}
}

// excuseForgetter stops waiting for a worker that has answered, or whose answer was lost with its stream.
func (c *Coordinator) excuseForgetter(w workerslot.WorkerID) {
	if w == c.chores.forgetter {
		c.chores.forgetAt = c.now
	}
}
