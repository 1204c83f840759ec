package wire

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Session is one stream from a worker. Its methods add orders to the message of the current step.
type Session struct {
	ID     SessionID
	Worker workerslot.WorkerID

	outbox *Outbox
	shared []metadv1.Capability
	step   *metadv1.Step
	// directory is the last address that it was sent.
	directory entry
	// revision is the last that it was sent.
	revision catalog.Revision
}

// Has reports whether both ends have a capability. An order that needs one may be sent only if they do.
func (s *Session) Has(c metadv1.Capability) bool { return slices.Contains(s.shared, c) }

// HasAny reports whether the worker has any capability, which those of the first release do not.
func (s *Session) HasAny() bool { return len(s.shared) > 0 }

// Heartbeat has the session sent a message in this step, even an empty one.
func (s *Session) Heartbeat() {
	if s.step == nil {
		s.step = &metadv1.Step{}
		s.outbox.pending = append(s.outbox.pending, s)
	}
}

// Discard drops the orders that have not been sent yet, once the stream has ended.
func (s *Session) Discard() { s.step = nil }

func (s *Session) add(item *metadv1.Item) {
	s.Heartbeat()
	s.step.Items = append(s.step.Items, item)
}

// lastItem returns the only item that the next may be merged into without changing their order, or nil.
func (s *Session) lastItem() *metadv1.Item {
	if items := s.step.GetItems(); len(items) > 0 {
		return items[len(items)-1]
	}
	return nil
}

// Prepare also sends the addresses that the worker lacks, since the layouts may name any worker.
func (s *Session) Prepare(p *metadv1.Prepare) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Prepare{Prepare: p}})
	s.step.Peers, s.directory = s.outbox.directory.appendSince(s.step.Peers, s.directory)
}

// Abort has the worker discard what it prepared for a change.
func (s *Session) Abort(job catalog.JobID, changeID uint64) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Abort{Abort: &metadv1.Abort{ChangeId: changeID, JobId: uint32(job)}}})
}

// Barrier starts an epoch's barrier in a job. Jobs that share a tick share one item.
func (s *Session) Barrier(job catalog.JobID, epoch, previous catalog.Epoch, changeID uint64) {
	b := s.lastItem().GetBarrier()
	if b.GetEpoch() != uint64(epoch) || b.GetPreviousEpoch() != uint64(previous) {
		b = &metadv1.Barrier{Epoch: uint64(epoch), PreviousEpoch: uint64(previous), ChangeId: changeID}
		s.add(&metadv1.Item{Kind: &metadv1.Item_Barrier{Barrier: b}})
	}
	b.JobIds = append(b.JobIds, uint32(job))
}

// Commit says that a job's epoch is durable. Jobs that share the epoch share one item.
func (s *Session) Commit(job catalog.JobID, epoch catalog.Epoch, confirm bool) {
	commit := s.lastItem().GetCommit()
	if commit.GetEpoch() != uint64(epoch) || commit.GetConfirm() != confirm {
		commit = &metadv1.Commit{Epoch: uint64(epoch), Confirm: confirm}
		s.add(&metadv1.Item{Kind: &metadv1.Item_Commit{Commit: commit}})
	}
	commit.JobIds = append(commit.JobIds, uint32(job))
}

// Start runs a prepared job from its committed epoch.
func (s *Session) Start(job catalog.JobID, epoch catalog.Epoch, changeID uint64) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Start{Start: &metadv1.Start{ChangeId: changeID, JobId: uint32(job), Epoch: uint64(epoch)}}})
}

// Stop drops a job's actors at once.
func (s *Session) Stop(job catalog.JobID) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Stop{Stop: &metadv1.Stop{JobId: uint32(job)}}})
}

// ListSplits asks for a source's next batch of splits.
func (s *Session) ListSplits(listingID uint64, j *catalog.Job, f *catalog.Fragment) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_ListSplits{ListSplits: &metadv1.ListSplits{
		ListingId: listingID, JobId: uint32(j.ID), FragmentId: uint32(f.ID),
		Cursor: []byte(f.Source.Cursor), Limit: uint32(j.SplitBatch),
	}}})
}

// AssignSplits gives some of a source's splits to their readers, and says whether its listing has ended.
func (s *Session) AssignSplits(job catalog.JobID, f *catalog.Fragment, splits []catalog.Split) {
	if len(splits) == 0 && !f.Source.Ended {
		return
	}
	assign := &metadv1.AssignSplits{JobId: uint32(job), FragmentId: uint32(f.ID), End: f.Source.Ended}
	for _, split := range splits {
		assign.Splits = append(assign.Splits, &metadv1.AssignedSplit{
			ActorId: uint32(split.Actor), Id: string(split.ID), Data: []byte(split.Data), Withdrawn: split.Withdrawn,
		})
	}
	s.add(&metadv1.Item{Kind: &metadv1.Item_AssignSplits{AssignSplits: assign}})
}

// Keep names the epochs of a job whose state must not be deleted.
func (s *Session) Keep(job catalog.JobID, epochs []catalog.Epoch) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Keep{Keep: &metadv1.Keep{JobId: uint32(job), Epochs: Convert[uint64](epochs)}}})
}

// Forget has the worker delete the state of fragments that are gone.
func (s *Session) Forget(fragments []catalog.FragmentID) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Forget{Forget: &metadv1.Forget{FragmentIds: Convert[uint32](fragments)}}})
}
