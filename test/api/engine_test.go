package api

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/wordcount"
)

func TestACountWithUnhashedInputCannotHaveASecondActor(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A")
	spec := wordcount.Spec("sequence", `{"rate": 1}`)
	spec.Edges[1].Type = metadv1.EdgeType_EDGE_TYPE_BROADCAST
	c.refused(codes.FailedPrecondition, "the broadcast edge into count", c.creating(spec))

	spec.Parallelism = "1"
	c.Create(spec)
	c.refused(codes.FailedPrecondition, "make that a hash edge", c.rescheduling("wordcount/count:[A:+1]"))
	c.requireNoRestart("wordcount")
}

func TestAnUpdateCanGiveAFragmentState(t *testing.T) {
	for name, stop := range map[string]func(*cluster){
		"running":            nil,
		"suspended":          func(c *cluster) { c.suspend("wordcount", false) },
		"suspended by force": func(c *cluster) { c.suspend("wordcount", true) },
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, meta.Config{})
			c.engines("A", "B")
			c.write("input/empty", "")
			spec := wordcount.Spec("files", `{"path": "input", "follow": true}`)
			spec.Fragments[2].Operator = "pass"
			c.Create(spec)
			c.awaitFinishedSplits(1)

			if stop != nil {
				stop(c)
			}
			spec.Fragments[2].Operator = "count"
			c.Must(c.updating(&metadv1.UpdateJobRequest{Spec: spec})())
			if stop != nil {
				c.resume("wordcount")
			}
			c.write("input/text", "a b a\n")
			c.awaitFinishedSplits(2)
			c.suspend("wordcount", false)
			c.requireCounts(wordcount.Counts{"a": 2, "b": 1})
		})
	}
}

func (c *cluster) awaitFinishedSplits(n uint32) {
	c.t.Helper()
	job := c.AwaitJob("wordcount", "has read its splits", func(job *metadv1.Job) bool {
		progress := job.GetSources()[0]
		return progress.GetSplitsFinished() >= n && progress.GetSplitsAssigned() == 0
	})
	require.Equal(c.t, n, job.GetSources()[0].GetSplitsFinished())
}
