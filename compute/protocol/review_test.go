package protocol_test

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute/protocol"
)

func reviewItem(rest string) string {
	return fmt.Sprintf(`review{review_id:7 job_id:1 job_name:"j" %s %s %s}`, fragments, noneHere, rest)
}

func TestAReviewNeedsNoJobAndLeavesNone(t *testing.T) {
	s := newStory(t)
	item := reviewItem(`redefinitions{before{id:10 operator:"old" source:true} cursor:"3" sample_split{id:"a" data:"b"}}`)
	s.step(item, item)
	review := s.orders("Review")[0].Task.(protocol.Review)
	require.Equal(t, "read", review.After.Fragment(10).Name)
	require.Equal(t, []protocol.Redefinition{{
		Before: protocol.Fragment{ID: 10, Operator: "old", Source: true}, Cursor: []byte("3"), Sample: &protocol.Split{ID: "a", Data: []byte("b")},
	}}, review.Redefined)

	s.finish("Review", protocol.Result{Losses: []protocol.StateLoss{{Fragment: 10, Reason: "a\xffb"}}})
	s.reports(`verdicts{review_id:7 losses{fragment_id:10 reason:"a\uFFFDb"}}`)
	s.hosts(``)

	s.step(item)
	s.orders("Review")
	s.finish("Review", protocol.Result{Err: errors.New("no")})
	s.reports(`verdicts{review_id:7 error:"no"}`)
}

func TestASlowReviewHoldsUpNoBarrier(t *testing.T) {
	s := running(t)
	s.step(reviewItem(``))
	s.orders("Review")
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.do("Barrier")
	require.Len(t, s.m.Report().GetAcks(), 1)
}

func TestAMalformedReviewIsRefused(t *testing.T) {
	s := running(t)
	for _, item := range []string{`review{review_id:7 job_id:1}`, reviewItem(`redefinitions{}`), reviewItem(`redefinitions{before{id:11}}`)} {
		s.step(item)
		s.orders()
		report := s.m.Report()
		require.Contains(t, report.GetVerdicts()[0].GetError(), "protocol violation")
		require.Empty(t, report.GetFailures())
	}
}
