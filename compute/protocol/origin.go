package protocol

import metadv1 "github.com/metad/metad/api/metad/v1"

// An Origin names saved state: that of a fragment, which may be another job's or be gone, as of an epoch.
type Origin struct {
	Fragment FragmentID
	Epoch    Epoch
}

// beforeAll is below every epoch that a leader gives.
const beforeAll Epoch = 1

// StateAt returns where the fragment's state as of a committed epoch was saved. It reports false if the
// fragment began at that epoch, and so is empty.
//
// After a rollback, and in a job that is created from a savepoint, that place is the savepoint's. metad may
// have it deleted once the next epoch commits, so the next barrier must save all that came from another fragment.
func (f Fragment) StateAt(epoch Epoch) (at Origin, saved bool) {
	if f.Origin != (Origin{}) && epoch == f.OriginAt {
		return f.Origin, true
	}
	return Origin{Fragment: f.ID, Epoch: epoch}, epoch > f.FirstEpoch
}

// withOrigin moves the fragment's first epoch to OriginAt, if it has an origin. An engine that knows
// nothing of origins then fails for missing state, where it would have started empty without a word.
func (f Fragment) withOrigin(o *metadv1.Origin) Fragment {
	if o != nil {
		f.Origin = Origin{Fragment: FragmentID(o.GetFragmentId()), Epoch: Epoch(o.GetEpoch())}
		f.OriginAt, f.FirstEpoch = f.FirstEpoch, beforeAll
	}
	return f
}
