package sim

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

// A cheat breaks a promise that the world makes to the coordinator, to show that the checkers notice.
type cheat int

const (
	honest cheat = iota
	// unfencedStore takes writes from deposed leaders.
	unfencedStore
	// forgedAcks has the network acknowledge a barrier before the worker has it.
	forgedAcks
	// rewoundTerm gives a new leader the term of the last, and so the same epochs.
	rewoundTerm
	// spreadingDefect gives every worker the defect that only one is said to have.
	spreadingDefect
	// ignoredKeep has engines delete the epochs that they are told to keep.
	ignoredKeep
)

func (s *stream) forgeAcks(message *metadv1.AttachResponse) {
	if s.cheat != forgedAcks {
		return
	}
	for _, item := range message.GetStep().GetItems() {
		if b := item.GetBarrier(); b != nil && s.oneIn(4) {
			ack := &metadv1.Ack{Epoch: b.GetEpoch(), JobIds: b.GetJobIds()}
			s.toLeader(coordinator.Reported{Session: s.id, Report: &metadv1.Report{Acks: []*metadv1.Ack{ack}}})
		}
	}
}

func (w *world) rewindTerm(stored *catalog.Catalog) {
	if header := stored.Header(); w.cheat == rewoundTerm && header.Term > 0 {
		header.Term--
		stored.SetHeader(header)
	}
}
