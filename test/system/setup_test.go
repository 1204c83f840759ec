package system

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

const (
	job          = "wordcount"
	read, count  = "wordcount/read", "wordcount/count"
	active, lost = metadv1.WorkerState_WORKER_STATE_ACTIVE, metadv1.WorkerState_WORKER_STATE_LOST
	shortTimeout = "--worker-timeout=2s"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A system is a cluster in which w1, w2 and w3 are busy counting words.
type system struct {
	*harness.Cluster
	t          *testing.T
	load       *wordcount.Load
	w1, w2, w3 *harness.Process
}

// start makes the test a parallel one.
func start(t *testing.T, daemons int, parallelism string, flags ...string) *system {
	t.Parallel()
	c := harness.NewCluster(t, daemons, flags...)
	s := &system{Cluster: c, t: t, w1: c.Compute("w1"), w2: c.Compute("w2"), w3: c.Compute("w3"), load: wordcount.StartLoad(t, c.FilesRoot)}
	spec := s.load.Spec()
	spec.Parallelism = parallelism
	await.That(t, "the job is created", func() bool {
		_, err := s.Jobs.CreateJob(s.Ctx(), &metadv1.CreateJobRequest{Spec: spec})
		if status.Code(err) != codes.ResourceExhausted { // under a short timeout, a slow worker may be lost for a moment
			require.NoError(t, err)
		}
		return err == nil
	})
	s.load.AwaitProgress()
	return s
}

func (s *system) awaitWorkers() {
	for _, name := range []string{"w1", "w2", "w3"} {
		s.AwaitWorkerState(name, active)
	}
}

// awaitWork waits for proof that the job is at work now, and was not just a moment ago.
func (s *system) awaitWork() *metadv1.Job {
	s.t.Helper()
	s.AwaitCheckpoint(job)
	s.load.AwaitProgress()
	return s.Job(job)
}

func (s *system) requireExact() {
	s.t.Helper()
	s.load.RequireExact(s.Admin)
}

func (s *system) requireExactAfter(restarts uint32) {
	s.t.Helper()
	s.requireExact()
	j := s.Job(job)
	require.Equal(s.t, restarts, j.GetRestarts(), "the job's restarts; the last because: %s", j.GetLastError())
}
