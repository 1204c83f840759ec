package sim

import (
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
)

// again sends a call that has been answered once more, under the same id.
func (s scene) again(c *call) *call {
	c.done = false
	c.send()
	return s.await(c)
}

func (s scene) changeLeader() {
	s.leader.end()
	s.electAfter(ms)
}

func TestARequestWhoseJobDoesNotStartFailsAndSoDoItsRetries(t *testing.T) {
	for stands, request := range map[string]coordinator.Request{
		"the suspension is lifted": &metadv1.ResumeJobRequest{Job: "j"},
		"the old run is stopped":   &metadv1.RestartJobRequest{Job: "j"},
		"the update is stored":     &metadv1.UpdateJobRequest{Spec: chain("j", "4", 3)},
	} {
		t.Run(stands, func(t *testing.T) {
			s := newScene(t, "A", "B")
			s.create(chain("j", "4", 2))
			if _, resumes := request.(*metadv1.ResumeJobRequest); resumes {
				s.must(&metadv1.SuspendJobRequest{Job: "j"})
			}
			c := s.ask(request)
			s.until("it is stored", interval, func() bool { return s.store.catalog.Receipt(c.id) != nil })
			s.weather.brokenJob = "j"
			require.True(t, errors.Is(s.await(c).err, coordinator.ErrNotStarted), "%v", c.err)
			require.Regexp(t, "^"+stands+", but the job did not start: .*the build failed$", c.err.Error())
			require.ErrorContains(t, s.await(s.ask(&metadv1.ResumeJobRequest{Job: "j"})).err, "not suspended, but recovering")

			first := c.err.Error()
			s.weather.brokenJob = ""
			s.settle()
			require.EqualError(t, s.again(c).err, first)
		})
	}
}

func TestARetryWaitsForTheStartThatTheLastLeaderDidNotSee(t *testing.T) {
	for _, broken := range []string{"", "j"} {
		s := newScene(t, "A", "B")
		s.create(chain("j", "4", 2))
		s.must(&metadv1.SuspendJobRequest{Job: "j"})
		s.weather.stuckWorker = "A"
		c := s.ask(&metadv1.ResumeJobRequest{Job: "j"})
		s.run(interval)
		require.Equal(t, catalog.Running, s.job("j").State)

		s.weather.stuckWorker, s.weather.brokenJob = "", broken
		s.changeLeader()
		if s.await(c); broken == "" {
			require.NoError(t, c.err)
			require.True(t, s.audit.restarts.established[jobRun{s.job("j").ID, s.job("j").Run}], "it runs on all its workers")
		} else {
			require.ErrorContains(t, c.err, "the job did not start")
		}
	}
}

func TestARestartOutlastsTheLossOfAWorker(t *testing.T) {
	s := newScene(t, "A", "B")
	s.create(chain("j", "2", 2))
	s.process("B").isolate()
	s.must(&metadv1.RestartJobRequest{Job: "j"})
	require.Equal(t, map[string]int{"A": 2}, s.actors("j"))
}

func TestAnUpdateOfASuspendedJobIsTriedOnAnyWorkerThatIsThere(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("j", "2", 2))
	s.must(&metadv1.SuspendJobRequest{Job: "j"})
	s.join(protocol.Config{Name: "B", Parallelism: 2})
	update := func(fragments int) error {
		spec := chain("j", "2", fragments)
		for _, edge := range spec.Edges {
			edge.Type = metadv1.EdgeType_EDGE_TYPE_BROADCAST
		}
		return s.await(s.ask(&metadv1.UpdateJobRequest{Spec: spec})).err
	}
	before := s.job("j")
	s.weather.brokenJob = "j"
	require.ErrorContains(t, update(2), "worker A cannot run job j")
	s.process("A").exit()
	require.ErrorContains(t, update(2), "worker B cannot run job j", "its host is lost in the middle")
	require.Equal(t, before, s.job("j"))

	s.weather.brokenJob = ""
	require.NoError(t, update(3))
	s.run(interval)
	require.Empty(t, s.process("B").runs, "nothing is left of the trial")
}

func TestAJobThatKillsItsWorkerAsItStartsFailsItsRequest(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("j", "2", 2))
	s.must(&metadv1.SuspendJobRequest{Job: "j"})
	s.watch(func(to *process, item *metadv1.Item) {
		if item.GetStart() != nil {
			to.exit()
			s.after(100*ms, func() { s.start(protocol.Config{Name: "A", Parallelism: 2}) })
		}
	})
	require.EqualError(t, s.await(s.ask(&metadv1.ResumeJobRequest{Job: "j"})).err,
		"the suspension is lifted, but the job did not start: worker A restarted")
	require.ErrorContains(t, s.await(s.ask(&metadv1.ResumeJobRequest{Job: "j"})).err, "not suspended, but recovering")
	s.onSend = nil
	s.settle()
}

func TestForceDoesNotWaitForATrial(t *testing.T) {
	s := newScene(t, "A")
	s.create(chain("j", "2", 2))
	s.must(&metadv1.SuspendJobRequest{Job: "j"})
	s.weather.stuckWorker = "A"
	update := s.ask(&metadv1.UpdateJobRequest{Spec: chain("j", "2", 3)})
	s.run(interval)
	drop := s.ask(&metadv1.DropJobRequest{Job: "j", Force: true})
	s.until("the job is dropped", interval, func() bool { return drop.done })
	require.NoError(t, drop.err)
	require.Error(t, s.await(update).err)
	s.weather.stuckWorker = ""
	s.settle()
}
