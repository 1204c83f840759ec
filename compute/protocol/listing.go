package protocol

import (
	"slices"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/limits"
)

// maxListingSize leaves room for several listings in a Report, of which metad takes 80 MiB.
const maxListingSize = 16 << 20

// listing is the latest request for a source's splits. One that arrives while the
// engine works on an earlier one waits for it, and replaces any other that waits.
type listing struct {
	request    *metadv1.ListSplits
	term       uint64                // That of the leader that sent request.
	answer     *metadv1.SplitListing // Nil until the engine has answered request.
	inProgress *metadv1.ListSplits   // The request that the engine is working on, if any.
}

// list takes a request from the leader of a term. A repeat gets the same answer.
func (j *job) list(request *metadv1.ListSplits, term uint64) error {
	s, err := j.source(FragmentID(request.GetFragmentId()))
	if err != nil {
		return err
	}
	l := &s.listing
	if l.request == nil || l.request.GetListingId() != request.GetListingId() || l.term != term {
		l.request, l.term, l.answer = request, term, nil
	}
	if l.answer != nil {
		j.out.outbox.answerListing(l.answer)
	}
	j.nextListing(s)
	return nil
}

// nextListing orders a List for the request that waits, if the engine can take one now.
func (j *job) nextListing(s *source) {
	l := &s.listing
	if l.request == nil || l.answer != nil || l.inProgress != nil || j.phase == phaseNew && !j.prepared.built {
		return
	}
	l.inProgress = l.request
	j.order(List{Fragment: FragmentID(l.request.GetFragmentId()), Cursor: l.request.GetCursor(), Limit: int(l.request.GetLimit())})
}

// listDone takes the result of a List. It reports it only to the leader that asked for it.
func (j *job) listDone(task List, result Result, term uint64) {
	s := j.splits.sources[task.Fragment]
	l := &s.listing
	if l.inProgress == l.request {
		l.answer = encodeListing(task, result)
		l.answer.ListingId, l.answer.FragmentId = l.request.GetListingId(), l.request.GetFragmentId()
		if l.term == term {
			j.out.outbox.answerListing(l.answer)
		}
	}
	l.inProgress = nil
	j.nextListing(s)
}

func encodeListing(task List, result Result) *metadv1.SplitListing {
	l, err := result.Listing, result.Err
	if err == nil {
		err = l.check(task.Limit)
	}
	if err != nil {
		return &metadv1.SplitListing{Error: errorText(err), Cursor: task.Cursor, HasMore: true}
	}
	answer := &metadv1.SplitListing{Cursor: l.Cursor, HasMore: l.More, Endless: l.Endless, WithdrawnIds: l.Withdrawn}
	for _, s := range l.Splits {
		answer.Splits = append(answer.Splits, &metadv1.Split{
			Id: s.ID, Data: s.Data, Size: s.Size, Endless: s.Endless, PreferredWorker: s.PreferredWorker,
		})
	}
	if proto.Size(answer) > maxListingSize {
		return encodeListing(task, Result{Err: errors.New("the batch is over 16 MiB: lower the job's split_batch")})
	}
	return answer
}

// check keeps one engine's bad listing from breaking the stream that all jobs share.
func (l Listing) check(limit int) error {
	badID := func(id string) bool { return id == "" || len(id) > limits.MaxSplitID || !utf8.ValidString(id) }
	switch {
	case len(l.Splits) > limit:
		return errors.Newf("the source listed %d splits, over the limit of %d", len(l.Splits), limit)
	case len(l.Cursor) > limits.MaxCursor:
		return errors.New("the source's cursor is over 64 KiB")
	case slices.ContainsFunc(l.Withdrawn, badID):
		return errors.New("a withdrawn split's id is not 1 to 4,096 bytes of UTF-8")
	}
	for _, s := range l.Splits {
		switch {
		case badID(s.ID):
			return errors.Newf("split id %.100q is not 1 to 4,096 bytes of UTF-8", s.ID)
		case len(s.Data) > limits.MaxSplitData:
			return errors.Newf("split %q has over 64 KiB of data", s.ID)
		case !utf8.ValidString(s.PreferredWorker):
			return errors.Newf("split %q prefers a worker whose name is not UTF-8", s.ID)
		}
	}
	return nil
}
