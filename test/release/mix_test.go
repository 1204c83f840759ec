package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

// upgrade replaces a node as a rolling upgrade does.
func (s *site) upgrade(node *harness.Process) {
	s.t.Helper()
	before := s.Worker(node.Name).GetIncarnation()
	node.Terminate()
	node.RestartAs(harness.Binary(s.t))
	s.AwaitWorker(node.Name, "is back", func(w *metadv1.Worker) bool { return w.GetIncarnation() > before })
}

// awaitRestart waits until the job has restarted more than some times, and is at work again.
func (s *site) awaitRestart(after uint32) uint32 {
	s.t.Helper()
	s.AwaitJob(job, "has restarted", func(j *metadv1.Job) bool { return j.GetRestarts() > after })
	s.AwaitCheckpoint(job)
	s.load.AwaitProgress()
	return s.Job(job).GetRestarts()
}

// An old node cannot read the counts of a new one, so no step of a roll may give it any,
// however unevenly the actors and their vnodes divide.
func TestARollGivesAnOldNodeNoNewCounts(t *testing.T) {
	t.Parallel()
	for name, daemon := range map[string]func(testing.TB) string{"old daemon": harness.Released, "new daemon": harness.Binary} {
		for _, parallelism := range []string{"adaptive", "7"} {
			t.Run(name+", "+parallelism, func(t *testing.T) {
				t.Parallel()
				s := start(t, daemon(t), 1)
				s.nodes = append(s.nodes, s.ComputeOf(harness.Released(t), "w4"))
				s.released("job", "scale", job, "--parallelism", parallelism)
				for i, node := range s.nodes {
					s.upgrade(node)
					if parallelism == "adaptive" && i%2 == 0 { // Otherwise the next node leaves while this one takes its share.
						await.That(t, node.Name+" has actors again", func() bool { return s.Counts(count)[node.Name] == 2 })
					}
					s.awaitWork()
				}
				s.load.RequireExact(s.Admin)
				require.Zero(t, s.Job(job).GetRestarts())
			})
		}
	}
}

// startMixed returns a site in which w1 is new, and has counts and offsets of its own.
func startMixed(t *testing.T) *site {
	t.Parallel()
	s := start(t, harness.Released(t), 1)
	s.upgrade(s.nodes[0])
	await.That(t, "w1 has actors again", func() bool { return s.Counts(count)["w1"] == 2 && s.Counts(job + "/read")["w1"] == 2 })
	s.awaitWork()
	return s
}

func TestOldAndNewNodesShareOffsetsAndRecoverTogether(t *testing.T) {
	s := startMixed(t)
	for _, plan := range []string{"[w2:-2,w3:-2]", "[w1:-2,w2:+2]", "[w1:+1,w3:+1]"} {
		s.released("reschedule", job+"/read:"+plan)
		s.awaitWork()
	}
	var restarts uint32
	for _, node := range s.nodes[:2] {
		node.Kill()
		node.Restart()
		restarts = s.awaitRestart(restarts)
	}
	s.load.RequireExact(s.Admin)
}

// requireFailsAloudOnOldNodes gives w1's counts to the old nodes, and then upgrades those.
func (s *site) requireFailsAloudOnOldNodes() {
	s.t.Helper()
	s.nodes[0].Terminate()
	s.AwaitJob(job, "says that state is missing", func(j *metadv1.Job) bool { return strings.Contains(j.GetLastError(), "is missing") })
	for _, node := range s.nodes[1:] {
		node.Kill()
		node.RestartAs(harness.Binary(s.t))
	}
	s.awaitRestart(0)
}

func TestAnOldNodeFailsAloudOnNewCounts(t *testing.T) {
	s := startMixed(t)
	s.requireFailsAloudOnOldNodes()
	s.load.RequireExact(s.Admin)
}

// A fragment that had no state leaves a mark, which tells an old node that no file means no counts.
func TestAnOldNodeDoesNotTakeNewCountsForNone(t *testing.T) {
	s := startMixed(t)
	s.released("reschedule", count+":[w2:-2,w3:-2]")
	for _, operator := range []string{"pass", "count"} {
		changed := strings.Replace(jobFile, "operator: count", fmt.Sprint("operator: ", operator), 1)
		require.NoError(t, os.WriteFile(s.file, []byte(changed), 0o600))
		s.released("job", "update", "-f", s.file, "--allow-state-loss")
		s.AwaitCheckpoint(job)
		marks, err := filepath.Glob(filepath.Join(s.StateDir, "*", fmt.Sprint(s.Fragment(count).GetId()), "stateless-*"))
		require.NoError(t, err)
		require.Equal(t, operator == "pass", len(marks) > 0)
	}
	require.Equal(t, 2, s.Counts(count)["w1"])
	require.Len(t, s.Counts(count), 1)
	s.requireFailsAloudOnOldNodes()
}
