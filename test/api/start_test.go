package api

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/wordcount"
)

func TestAFailedStartIsAnErrorThatSaysTheChangeStands(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A")
	c.Create(wordcount.Spec("sequence", `{"rate": 1}`))
	c.suspend("wordcount", false)
	require.NoError(t, os.RemoveAll(filepath.Join(c.stateDir, c.Status().GetClusterId())))

	request := &metadv1.ResumeJobRequest{Job: "wordcount", RequestId: "once"}
	_, first := c.Jobs.ResumeJob(c.Ctx(), request)
	require.Equal(t, codes.FailedPrecondition, status.Code(first))
	require.True(t, client.Detail(first).GetApplied())
	require.False(t, client.Detail(first).GetNotApplied())

	c.Must(c.dropping("wordcount", true)())
	c.reopen(meta.Config{})
	_, again := c.Jobs.ResumeJob(c.Ctx(), request)
	requireSame(t, status.Convert(first).Proto(), status.Convert(again).Proto())
}

func TestWorkersCheckTheLayoutThatAnUpdateGivesASuspendedJob(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A")
	spec := wordcount.Spec("sequence", `{"rate": 1}`)
	spec.Edges[1].Type, spec.Parallelism = metadv1.EdgeType_EDGE_TYPE_BROADCAST, "1"
	c.Create(spec)
	c.suspend("wordcount", false)
	spec.Parallelism = "2"
	c.refused(codes.FailedPrecondition, "make that a hash edge", c.updating(&metadv1.UpdateJobRequest{Spec: spec}))
	c.resume("wordcount")
}

func TestAJobNamesTheDisconnectedWorkerThatItWaitsFor(t *testing.T) {
	c := start(t, meta.Config{})
	stops := c.engines("A", "B")
	c.Create(wordcount.Spec("sequence", `{"rate": 1}`))
	stops[1]()
	b := c.Worker("B").GetId()
	c.AwaitJob("wordcount", "waits for B", func(job *metadv1.Job) bool {
		holdups := job.GetHoldups()
		return len(holdups) == 1 && holdups[0].GetDisconnected() && holdups[0].GetWorkerId() == b
	})
	c.engines("B")
	c.AwaitJob("wordcount", "waits for no one", func(job *metadv1.Job) bool { return len(job.GetHoldups()) == 0 })
}
