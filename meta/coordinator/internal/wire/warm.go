package wire

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// Warm asks for a copy of state that the worker is about to gain. Like the rest of this file, it
// needs metadv1.CapabilityWarm.
func (s *Session) Warm(w *metadv1.Warm) { s.add(&metadv1.Item{Kind: &metadv1.Item_Warm{Warm: w}}) }

// EndWarm lets the worker drop a copy.
func (s *Session) EndWarm(id uint64) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_EndWarm{EndWarm: &metadv1.EndWarm{WarmId: id}}})
}

// WarmPins names the epochs of a job that other workers are copying.
func (s *Session) WarmPins(job catalog.JobID, epochs []catalog.Epoch) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_WarmPins{WarmPins: &metadv1.WarmPins{JobId: uint32(job), Epochs: Convert[uint64](epochs)}}})
}

// Waiting tells a worker that is leaving why it must stay for now.
func (s *Session) Waiting(reason string) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Waiting{Waiting: &metadv1.Waiting{Reason: reason}}})
}
