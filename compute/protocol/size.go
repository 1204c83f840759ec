package protocol

import (
	"maps"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// noteSizes reports the sizes of a job's state that differ by over an eighth from what metad has.
// Most checkpoints then cost no report.
func (m *Machine) noteSizes(j *job, sizes map[FragmentID]uint64) {
	if sizes == nil {
		return
	}
	for _, f := range j.plan.Fragments {
		told, now := j.sizes[f.ID], sizes[f.ID]
		if max(told, now)-min(told, now) <= told/8 {
			continue
		}
		if j.sizes == nil {
			j.sizes = map[FragmentID]uint64{}
		}
		j.sizes[f.ID] = now
		m.reportSize(f.ID, now)
	}
}

// repeatSizes follows a Welcome, since the leader may be new.
func (m *Machine) repeatSizes(j *job) {
	if len(j.sizes) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(j.sizes)) {
		m.reportSize(id, j.sizes[id])
	}
}

func (m *Machine) reportSize(id FragmentID, bytes uint64) {
	if m.attached && m.Shares(metadv1.CapabilityWarm) {
		m.outbox.sizes = append(m.outbox.sizes, &metadv1.StateSize{FragmentId: uint32(id), Bytes: bytes})
	}
}
