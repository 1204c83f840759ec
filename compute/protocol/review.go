package protocol

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// maxReviews bounds the reviews in progress, in case the engine never returns from them.
// Further ones go unanswered, and metad turns to another worker.
const maxReviews = 1024

// Review asks whether the engine could run a job as a request would leave it, and which state that
// would lose. It belongs to no run, and must change nothing: the request may be a dry run.
type Review struct {
	Cluster string
	Job     JobID
	Name    string
	// After is the whole job after the request. This worker may have no actor in it.
	After *Plan
	// Redefined are the fragments of After whose operator, config or source flag changes, in id order.
	Redefined []Redefinition

	id reviewID
}

type reviewID uint64

func (Review) isTask() {}

// Redefinition is a fragment as it is before an update.
type Redefinition struct {
	// Before has no layout.
	Before Fragment
	// Cursor and ListingEnded say how far a source has been listed. An update keeps both, and the splits.
	Cursor       []byte
	ListingEnded bool
	// Sample is the id and data of one of a source's unfinished splits, or nil if it has none.
	Sample *Split
}

// Listed reports whether the fragment is a source whose listing has begun.
func (r Redefinition) Listed() bool { return len(r.Cursor) > 0 || r.ListingEnded || r.Sample != nil }

// StateLoss names a fragment whose saved state an update would not keep.
type StateLoss struct {
	Fragment FragmentID
	// Reason is for people, such as "operator pass does not keep the state of count".
	Reason string
}

func (m *Machine) review(sent *metadv1.Review) {
	id := reviewID(sent.GetReviewId())
	if m.reviewing[id] || len(m.reviewing) >= maxReviews {
		return
	}
	task, err := m.decodeReview(sent)
	if err != nil {
		m.reviewed(id, Result{Err: errors.Wrap(err, "protocol violation")})
		return
	}
	m.reviewing[id] = true
	m.orders = append(m.orders, Order{Task: task})
}

func (m *Machine) decodeReview(sent *metadv1.Review) (Review, error) {
	whole := &metadv1.Prepare{Fragments: sent.GetFragments(), Layouts: sent.GetLayouts(), Edges: sent.GetEdges()}
	after, err := planDecoder{worker: m.worker, decodeLayout: m.config.DecodeLayout}.plan(whole, nil)
	if err != nil {
		return Review{}, err
	}
	task := Review{Cluster: m.cluster, Job: JobID(sent.GetJobId()), Name: sent.GetJobName(), After: after, id: reviewID(sent.GetReviewId())}
	for _, r := range sent.GetRedefinitions() {
		redefined := Redefinition{
			Before: decodeFragments([]*metadv1.FragmentDefinition{r.GetBefore()})[0], Cursor: r.GetCursor(), ListingEnded: r.GetListingEnded(),
		}
		if after.Fragment(redefined.Before.ID).ID == 0 {
			return Review{}, errors.Newf("fragment %d is redefined, but is not in the job", redefined.Before.ID)
		}
		if sample := r.GetSampleSplit(); sample != nil {
			redefined.Sample = &Split{ID: sample.GetId(), Data: sample.GetData()}
		}
		task.Redefined = append(task.Redefined, redefined)
	}
	slices.SortFunc(task.Redefined, func(a, b Redefinition) int { return cmp.Compare(a.Before.ID, b.Before.ID) })
	return task, nil
}

// reviewed takes the result of a Review. Nothing is remembered, so a repeat is reviewed again.
func (m *Machine) reviewed(id reviewID, result Result) {
	delete(m.reviewing, id)
	verdict := &metadv1.Verdict{ReviewId: uint64(id)}
	if result.Err != nil {
		verdict.Error = errorText(result.Err)
	}
	for _, loss := range result.Losses {
		reason := errorText(errors.New(cmp.Or(loss.Reason, "the engine would not keep it")))
		verdict.Losses = append(verdict.Losses, &metadv1.StateLoss{FragmentId: uint32(loss.Fragment), Reason: reason})
	}
	m.outbox.verdicts = append(m.outbox.verdicts, verdict)
}
