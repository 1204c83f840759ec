package system

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
)

func TestALoneDaemonIsKilledAndNoJobRestarts(t *testing.T) {
	s := start(t, 1, "adaptive", "--checkpoint-interval=5ms") // so that most kills find a barrier in flight
	daemon := s.Leader()
	for _, plan := range []string{"[w1:-2,w3:+1]", "[w1:+1,w2:-1]", "[w1:+2]"} {
		revision := s.Reschedule(count + ":" + plan).GetRevision()
		term, owners := s.Status().GetTerm(), s.Owners(count)

		daemon.Kill()
		daemon.Restart()

		require.Equal(t, term+1, s.Status().GetTerm())
		require.Equal(t, revision, s.Status().GetRevision())
		require.Equal(t, owners, s.Owners(count))
		s.awaitWork()
	}
	s.requireExactAfter(0)
}

func TestTheLeaderHandsOverOnSIGTERM(t *testing.T) {
	// The lease outlasts the test's patience, so only resigning can bring a new leader.
	s := start(t, 3, "adaptive", "--lease-ttl="+(5*await.Limit).String())
	for range 2 {
		leader, term := s.Leader(), s.Status().GetTerm()
		leader.Terminate()

		require.NotEqual(t, leader.Name, s.Leader().Name)
		require.Greater(t, s.Status().GetTerm(), term)
		s.awaitWork()
		s.Reschedule(count + ":[w1:-1,w2:+1]")
	}
	s.requireExactAfter(0)
}

func TestLosingTheLeaderOrTheQuorumRestartsNoJob(t *testing.T) {
	s := start(t, 3, "adaptive", "--lease-ttl=2s")
	leader := s.Leader()
	leader.Kill()
	require.NotEqual(t, leader.Name, s.Leader().Name)
	s.awaitWork()

	s.Etcd.Members[0].Kill()
	s.Etcd.Members[1].Kill()
	hasty, err := client.New(s.Addrs, client.WithPatience(0))
	require.NoError(t, err)
	defer func() { _ = hasty.Close() }()
	await.That(t, "a change is refused, and the trouble named", func() bool {
		_, err := hasty.Cluster.UncordonWorkers(s.Ctx(), &metadv1.UncordonWorkersRequest{Workers: []string{"w1"}})
		require.Equal(t, codes.Unavailable, status.Code(err), "%v", err)
		return strings.Contains(err.Error(), "no quorum")
	})

	s.Etcd.Members[0].Restart()
	s.awaitWork()
	s.requireExactAfter(0)
}
