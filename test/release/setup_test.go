package release

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

const (
	job, count = "wordcount", "wordcount/count"

	jobFile = `name: wordcount
fragments:
  - {name: read,  operator: files, source: true, config: {path: input, follow: true, rate: 500}}
  - {name: words, operator: words}
  - {name: count, operator: count}
  - {name: write, operator: sink, config: {path: output}}
edges:
  - {from: read,  to: words, type: no_shuffle}
  - {from: words, to: count, type: hash}
  - {from: count, to: write, type: no_shuffle}
`
)

func TestMain(m *testing.M) { harness.Main(m) }

// A site is a cluster in which three released compute nodes are busy counting words.
type site struct {
	*harness.Cluster
	t     *testing.T
	nodes []*harness.Process
	load  *wordcount.Load
	file  string // the job's
}

// start runs daemons of the given binary. All else is the release's, the command that creates the job too.
func start(t *testing.T, daemonBinary string, daemons int) *site {
	released := harness.Released(t)
	var flags []string
	if daemons > 1 {
		flags = []string{"--lease-ttl=30s"} // A leader that stalled and lost its seat in the midst of a change would restart the job.
	}
	s := &site{Cluster: harness.NewClusterOf(t, daemonBinary, daemons, flags...), t: t, file: filepath.Join(t.TempDir(), "job.yaml")}
	for _, name := range []string{"w1", "w2", "w3"} {
		s.nodes = append(s.nodes, s.ComputeOf(released, name))
	}
	s.load = wordcount.StartLoad(t, s.FilesRoot)
	require.NoError(t, os.WriteFile(s.file, []byte(jobFile), 0o600))
	s.released("job", "create", "-f", s.file)
	s.awaitWork()
	return s
}

// released runs a command of the release, which must succeed.
func (s *site) released(args ...string) string {
	s.t.Helper()
	return s.MetadOf(harness.Released(s.t), args...)
}

// awaitWork waits for proof that the job is at work now, and requires that it has never restarted.
func (s *site) awaitWork() {
	s.t.Helper()
	j := s.AwaitCheckpoint(job)
	require.Zero(s.t, j.GetRestarts(), "the job has restarted: %s", j.GetLastError())
	s.load.AwaitProgress()
}
