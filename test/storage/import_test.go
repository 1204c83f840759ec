package storage

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// addSampleDump copies it to @/dump.json. A command cannot name the original, whose path may have spaces.
func (s *site) addSampleDump() {
	dump, err := os.ReadFile("../../migrations/legacy/testdata/cluster.json")
	require.NoError(s.t, err)
	require.NoError(s.t, os.WriteFile(s.path("dump.json"), dump, 0o600))
}

func TestAnImportedClusterCanBePlannedOnAndRun(t *testing.T) {
	s := newSite(t)
	s.addSampleDump()
	report := result(s, &metadv1.Migration{}, "migrate --data-dir @/data --from-dump @/dump.json")
	require.Equal(t, "drop parallel units", report.GetSteps()[0])
	s.serve("data")
	for job, parallelism := range map[string]string{"job-1001": "adaptive", "job-1002": "custom", "job-1003": "5"} {
		require.Equal(t, suspended, s.Job(job).GetState())
		require.Equal(t, parallelism, s.Job(job).GetParallelism())
	}
	require.Equal(t, lost, s.Worker("worker-2").GetState())

	s.compute("worker-3", "worker-2", "worker-1", "new")
	require.True(t, s.Worker("worker-3").GetCordoned())
	require.EqualValues(t, 2, s.Worker("worker-2").GetId())
	require.EqualValues(t, 4, s.Worker("new").GetId())
	changes := s.Reschedule("job-1001/f1:[worker-3:-1,new:+1]").GetFragments()
	require.Len(t, changes, 2, "its no_shuffle partner in job-1002 follows")
	require.Equal(t, []uint32{48}, changes[0].GetAddedActors())

	s.drop("job-1003") // its source has no config
	s.resume("job-1001")
	require.Zero(t, s.AwaitCheckpoint("job-1002").GetRestarts())
}
