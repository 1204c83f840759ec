package release

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

func TestReleasedCommandsAndNodesWorkWithThisDaemon(t *testing.T) {
	t.Parallel()
	s := start(t, harness.Binary(t), 1)

	s.released("reschedule", count+":[w1:-1,w3:+2]")
	require.Equal(t, admin.Counts{"w1": 1, "w2": 2, "w3": 4}, s.Counts(count))
	s.awaitWork()

	s.released("job", "scale", job, "--parallelism", "6")
	s.released("worker", "drain", "w2")
	require.Equal(t, admin.Counts{"w1": 3, "w3": 3}, s.Counts(count))
	s.awaitWork()

	s.released("worker", "uncordon", "w2")
	s.released("rebalance")
	await.That(t, "the job is even again", func() bool { return s.Counts(count)["w2"] == 2 })
	s.awaitWork()

	s.nodes[0].Terminate()
	s.released("worker", "remove", "w1")
	require.Nil(t, s.Worker("w1"))
	s.awaitWork()

	s.released("job", "update", "-f", s.file, "--dry-run")
	s.released("job", "suspend", job)
	s.released("job", "resume", job)
	s.released("job", "wait", job, "--state", "running")
	s.awaitWork()

	s.load.RequireExact(s.Admin)
	require.Zero(t, s.Job(job).GetRestarts())
	require.Contains(t, s.released("backup", filepath.Join(t.TempDir(), "backup")), "Saved cluster")
	s.released("job", "drop", job)
	require.NotContains(t, s.released("job", "list"), job)
}

// A script that reads the release's JSON must find the same values in today's.
func TestThisCommandLinePrintsAllTheJSONThatTheReleasedOneDoes(t *testing.T) {
	t.Parallel()
	s := start(t, harness.Binary(t), 1)
	s.load.RequireExact(s.Admin) // That suspends the job, so the answers hold still.

	for _, command := range [][]string{
		{"slots"}, {"job", "list"}, {"job", "show", job}, {"mapping", count}, {"locate", count, "word"},
		{"reschedule", count + ":[w1:-1,w2:+1]", "--dry-run"},
	} {
		command = append(command, "-o", "json")
		var released, today any
		require.NoError(t, json.Unmarshal([]byte(s.released(command...)), &released))
		require.NoError(t, json.Unmarshal([]byte(s.Metad(command...)), &today))
		require.NotEmpty(t, released)
		require.Equal(t, released, withoutNewFields(today, released), "metad %q", command)
	}
}

// withoutNewFields returns a JSON value with only the fields that an older one has, at any depth.
func withoutNewFields(value, older any) any {
	switch value := value.(type) {
	case map[string]any:
		olderFields, _ := older.(map[string]any)
		for name := range value {
			if olderField, known := olderFields[name]; known {
				value[name] = withoutNewFields(value[name], olderField)
			} else {
				delete(value, name)
			}
		}
	case []any:
		olderItems, _ := older.([]any)
		for i := range min(len(value), len(olderItems)) {
			value[i] = withoutNewFields(value[i], olderItems[i])
		}
	}
	return value
}
