package api

import (
	"os"
	"path/filepath"
	"strings"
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

func TestASourceCannotChangeItsOperator(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A")
	c.Create(wordcount.Spec("sequence", `{"rate": 1}`))
	update := &metadv1.UpdateJobRequest{Spec: wordcount.Spec("files", `{"path": "input"}`)}
	c.refused(codes.FailedPrecondition, "cannot read the splits of sequence", c.updating(update))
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

func TestAFollowedFolderCountsEachFileOnceAcrossRuns(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A", "B")
	c.write("input/m", "m\n")
	c.write("input/n", "n\n")
	c.Create(wordcount.Spec("files", `{"path": "input", "follow": true}`))
	c.awaitFinishedSplits(2)
	c.suspend("wordcount", false)
	c.write("input/a", "a\n")
	c.resume("wordcount")
	c.awaitFinishedSplits(3)
	c.suspend("wordcount", false)
	c.requireCounts(wordcount.Counts{"a": 1, "m": 1, "n": 1})
}

func TestAJobCanGoOnWithoutAFileThatWasDeleted(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A")
	c.write("input/a", strings.Repeat("a\n", 1000))
	c.write("input/gone", "gone\n")
	reading := func(options string) *metadv1.JobSpec {
		spec := wordcount.Spec("files", `{"path": "input"`+options+`}`)
		spec.Parallelism = "1"
		return spec
	}
	c.Create(reading(`, "rate": 0.001`))
	c.AwaitJob("wordcount", "has listed both", func(job *metadv1.Job) bool { return job.GetSources()[0].GetSplitsAssigned() == 2 })
	require.NoError(t, os.Remove(filepath.Join(c.filesRoot, "input/gone")))

	if _, err := c.updating(&metadv1.UpdateJobRequest{Spec: reading("")})(); err != nil { // it may meet the file as it starts
		require.ErrorContains(t, err, "the update is stored")
	}
	c.AwaitJob("wordcount", "names the way out", func(job *metadv1.Job) bool { return strings.Contains(job.GetLastError(), "skip_missing") })
	c.Must(c.updating(&metadv1.UpdateJobRequest{Spec: reading(`, "skip_missing": true`)})())
	c.AwaitState("wordcount", finished)
	c.requireCounts(wordcount.Counts{"a": 1000})
}

func (c *cluster) awaitFinishedSplits(n uint32) {
	c.t.Helper()
	job := c.AwaitJob("wordcount", "has read its splits", func(job *metadv1.Job) bool {
		progress := job.GetSources()[0]
		return progress.GetSplitsFinished() >= n && progress.GetSplitsAssigned() == 0
	})
	require.Equal(c.t, n, job.GetSources()[0].GetSplitsFinished())
}
