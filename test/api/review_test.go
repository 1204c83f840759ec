package api

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/wordcount"
)

// inEachState runs a test with a function that leaves the word count running, or suspends it.
func inEachState(t *testing.T, test func(t *testing.T, c *cluster, enter func())) {
	for _, state := range []string{"running", "suspended"} {
		t.Run(state, func(t *testing.T) {
			c := start(t, meta.Config{})
			c.engines("A", "B")
			test(t, c, func() {
				if state == "suspended" {
					c.suspend("wordcount", false)
				}
			})
		})
	}
}

func TestCountsAreNotLostUnasked(t *testing.T) {
	inEachState(t, func(t *testing.T, c *cluster, enter func()) {
		spec := wordcount.Spec("sequence", `{"rate": 1}`)
		c.Create(spec)
		enter()
		spec.Fragments[2].Operator = "pass"
		const loss = "the state of wordcount/count (operator pass does not keep the state of count)"
		for _, dryRun := range []bool{true, false} {
			c.refused(codes.FailedPrecondition, "would lose "+loss, c.updating(&metadv1.UpdateJobRequest{Spec: spec, DryRun: dryRun}))
		}
		for _, dryRun := range []bool{true, false} {
			outcome := c.Must(c.updating(&metadv1.UpdateJobRequest{Spec: spec, DryRun: dryRun, AllowStateLoss: true})())
			require.Contains(t, outcome.GetNotes(), "this plan loses "+loss)
		}
		require.Equal(t, "pass", c.Fragment("wordcount/count").GetOperator())
	})
}

func TestAKafkaSourceCannotBeGivenAnotherTopic(t *testing.T) {
	inEachState(t, func(t *testing.T, c *cluster, enter func()) {
		k := c.topic()
		k.produce(3)
		c.Create(k.spec(""))
		k.awaitCount(3)
		enter()
		other := k.spec("")
		other.Fragments[0].Config = []byte(strings.Replace(string(other.Fragments[0].GetConfig()), "text", "other", 1))
		c.refused(codes.FailedPrecondition, "cannot be given another topic", c.updating(&metadv1.UpdateJobRequest{Spec: other, AllowStateLoss: true}))
		c.requireNoRestart("wordcount")

		// The way on that the refusal names keeps the counts.
		require.NoError(t, k.broker.CreateTopic("other", 1, nil))
		other.Fragments[0].Name, other.Edges[0].From = "read2", "read2"
		c.Must(c.updating(&metadv1.UpdateJobRequest{Spec: other, AllowStateLoss: true})())
		if c.Job("wordcount").GetState() == suspended {
			c.resume("wordcount")
		}
		k.produceTo("other", 2)
		k.awaitCount(5)
		c.suspend("wordcount", false)
		c.requireCounts(wordcount.Counts{"a": 5})
	})
}

func TestWorkersCheckTheLayoutsOfASuspendedJob(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A")
	spec := wordcount.Spec("sequence", `{"rate": 1}`)
	spec.Edges[1].Type, spec.Parallelism = metadv1.EdgeType_EDGE_TYPE_BROADCAST, "1"
	c.Create(spec)
	c.suspend("wordcount", false)
	c.refused(codes.FailedPrecondition, "make that a hash edge", c.rescheduling("wordcount/count:[A:+1]"))
	c.refused(codes.FailedPrecondition, "make that a hash edge", c.scaling("wordcount", "2"))
	c.Reschedule("wordcount/read:[A:+1]")
	c.resume("wordcount")
}
