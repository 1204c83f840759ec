package wire

import metadv1 "github.com/metad/metad/api/metad/v1"

// Review asks for a verdict under an id. The worker must have metadv1.CapabilityReview.
func (s *Session) Review(id uint64, r *metadv1.Review) {
	s.add(&metadv1.Item{Kind: &metadv1.Item_Review{Review: &metadv1.Review{
		ReviewId: id, JobId: r.GetJobId(), JobName: r.GetJobName(),
		Fragments: r.GetFragments(), Layouts: r.GetLayouts(), Edges: r.GetEdges(), Redefinitions: r.GetRedefinitions(),
	}}})
}
