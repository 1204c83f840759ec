package release

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

func TestARunningClusterIsUpgradedInPlace(t *testing.T) {
	t.Parallel()
	for name, daemons := range map[string]int{"a lone daemon": 1, "three daemons on etcd": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			today := harness.Binary(t)
			s := start(t, harness.Released(t), daemons)
			before, owners := s.Status(), s.Owners(count)

			for _, daemon := range s.Daemons {
				daemon.Terminate()
				daemon.RestartAs(today)
				s.awaitWork()
			}
			require.Equal(t, before.GetClusterId(), s.Status().GetClusterId())
			require.Equal(t, owners, s.Owners(count))

			for _, node := range s.nodes {
				node.Terminate()
				node.RestartAs(today)
				await.That(t, node.Name+" has actors again", func() bool { return s.Counts(count)[node.Name] == 2 })
				s.awaitWork()
			}

			s.Metad("reschedule", count+":[w1:-2,w3:+1]")
			s.awaitWork()
			s.load.RequireExact(s.Admin)
			require.Zero(t, s.Job(job).GetRestarts())
		})
	}
}
