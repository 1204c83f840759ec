package coordinator

import (
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A session is one stream from a worker.
type session struct {
	id     SessionID
	worker workerslot.WorkerID
	// step gathers all that this step has for the worker.
	step *metadv1.Step
	// directory is the last entry that it was sent.
	directory entry
}

// stepFor returns the message that the session will be sent when this step ends.
func (c *Coordinator) stepFor(s *session) *metadv1.Step {
	if s.step == nil {
		s.step = &metadv1.Step{}
		c.outbox = append(c.outbox, s)
	}
	return s.step
}

func (c *Coordinator) flushOutbox() {
	for _, s := range c.outbox {
		if s.step != nil {
			message := &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Step{Step: s.step}}
			c.effects.Sends, s.step = append(c.effects.Sends, Send{Session: s.id, Message: message}), nil
		}
	}
	clear(c.outbox)
	c.outbox = c.outbox[:0]
}

func (c *Coordinator) send(s *session, item *metadv1.Item) {
	step := c.stepFor(s)
	step.Items = append(step.Items, item)
}

// lastItem returns the item that the next could be merged into without changing their order, or nil.
func (s *session) lastItem() *metadv1.Item {
	if items := s.step.GetItems(); len(items) > 0 {
		return items[len(items)-1]
	}
	return nil
}

func (c *Coordinator) sendBarrier(s *session, id catalog.JobID, epoch, previous catalog.Epoch, changeID uint64) {
	b := s.lastItem().GetBarrier()
	if b.GetEpoch() != uint64(epoch) || b.GetPreviousEpoch() != uint64(previous) {
		b = &metadv1.Barrier{Epoch: uint64(epoch), PreviousEpoch: uint64(previous), ChangeId: changeID}
		c.send(s, &metadv1.Item{Kind: &metadv1.Item_Barrier{Barrier: b}})
	}
	b.JobIds = append(b.JobIds, uint32(id))
}

func (c *Coordinator) sendCommit(s *session, j *catalog.Job, confirm bool) {
	c.sendKeep(s, j)
	commit := s.lastItem().GetCommit()
	if commit.GetEpoch() != uint64(j.Committed) || commit.GetConfirm() != confirm {
		commit = &metadv1.Commit{Epoch: uint64(j.Committed), Confirm: confirm}
		c.send(s, &metadv1.Item{Kind: &metadv1.Item_Commit{Commit: commit}})
	}
	commit.JobIds = append(commit.JobIds, uint32(j.ID))
}

// sendPrepare also sends the addresses that the worker lacks, as its layouts may name any worker.
func (c *Coordinator) sendPrepare(s *session, p *metadv1.Prepare) {
	c.send(s, &metadv1.Item{Kind: &metadv1.Item_Prepare{Prepare: p}})
	s.step.Peers, s.directory = c.directory.appendSince(s.step.Peers, s.directory)
}

func (c *Coordinator) sendAbort(s *session, id catalog.JobID, changeID uint64) {
	c.send(s, &metadv1.Item{Kind: &metadv1.Item_Abort{Abort: &metadv1.Abort{ChangeId: changeID, JobId: uint32(id)}}})
}

func (c *Coordinator) sendStop(s *session, id catalog.JobID) {
	c.send(s, &metadv1.Item{Kind: &metadv1.Item_Stop{Stop: &metadv1.Stop{JobId: uint32(id)}}})
}

// clip bounds a text that quotes a worker or a caller, before it is stored or shown.
func clip(text string) string {
	const limit = 2000
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
