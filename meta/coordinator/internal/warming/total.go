package warming

import "github.com/metad/metad/catalog"

// StateBytes returns about how much saved state some jobs have, or nil if their workers have told this
// leader of none.
func (m *Moves) StateBytes(jobs []*catalog.Job) *uint64 {
	var total uint64
	for _, j := range jobs {
		for _, f := range j.Fragments {
			for w := range f.Layout.Counts() {
				total += m.sizes[f.ID][w]
			}
		}
	}
	if total == 0 {
		return nil
	}
	return &total
}
