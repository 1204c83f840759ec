package system

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/relay"
	"github.com/metad/metad/test/internal/wordcount"
)

// linkTimeout is the worker timeout of the tests that wait for links to be given up on. They count
// restarts, so it is long enough for a worker to stall and not be lost.
const linkTimeout = "--worker-timeout=10s"

// A rack is a cluster whose workers reach each other through relays.
type rack struct {
	*system
	relays map[string]*relay.Relay
}

// startRack has w1 and w2 count words.
func startRack(t *testing.T, parallelism string, flags ...string) rack {
	c := harness.NewCluster(t, 1, append(flags, "--checkpoint-interval=200ms")...)
	r := rack{&system{Cluster: c, t: t, load: wordcount.StartLoad(t, c.FilesRoot)}, map[string]*relay.Relay{}}
	r.w1, r.w2 = r.join("w1", relay.Open), r.join("w2", relay.Open)
	spec := r.load.Spec()
	spec.Parallelism = parallelism
	r.Create(spec)
	r.load.AwaitProgress()
	return r
}

func (r rack) join(name string, mode relay.Mode) *harness.Process {
	listen := harness.FreeAddr(r.t)
	r.relays[name] = relay.Start(r.t, listen)
	r.relays[name].Set(mode)
	return r.Compute(name, "--listen="+listen, "--advertise="+r.relays[name].Addr)
}

func (s *system) awaitAvoided(name string) *metadv1.Avoidance {
	s.t.Helper()
	return s.AwaitWorker(name, "is avoided", func(w *metadv1.Worker) bool { return w.GetAvoided() != nil }).GetAvoided()
}

func TestANodeWithItsOwnStateFolderIsAvoidedAcrossLeadersUntilItIsMended(t *testing.T) {
	t.Parallel()
	r := startRack(t, "adaptive")
	w3 := r.Compute("w3", "--state-dir="+t.TempDir())
	avoided := r.awaitAvoided("w3")
	require.Contains(t, avoided.GetReason(), "w3 cannot run job wordcount: its state storage is not the one that the other workers share")
	require.Equal(t, []string{job}, avoided.GetJobs())

	require.Regexp(t, `(?s)w3 +active, avoided.*AVOIDED BY.*w3 +wordcount .*its state storage`, r.Metad("worker", "list"))
	require.Contains(t, r.Metad("status"), "worker w3 is avoided until ")
	var list struct{ Workers []map[string]json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(r.Metad("worker", "list", "-o", "json")), &list))
	require.JSONEq(t, "null", string(list.Workers[0]["avoided"]))
	require.Regexp(t, `(?s)"reason".*"until"`, string(list.Workers[2]["avoided"]))

	r.Daemons[0].Kill()
	r.Daemons[0].Restart()
	r.awaitAvoided("w3")
	r.awaitWork()

	r.Metad("worker", "uncordon", "w3")
	await.That(t, "it has been tried and avoided again", func() bool { return len(r.Events("worker_avoided")) >= 2 })
	w3.Terminate()
	r.Compute("w3")
	await.That(t, "w3 has actors", func() bool { return r.Counts(count)["w3"] == 2 })
	require.Nil(t, r.Worker("w3").GetAvoided())
	r.requireExactAfter(0)
}

func TestANodeThatCannotBeReachedIsAvoidedWithNoRestart(t *testing.T) {
	for _, fault := range []relay.Mode{relay.Refuse, relay.Mute} {
		t.Run(string(fault), func(t *testing.T) {
			t.Parallel()
			r := startRack(t, "adaptive") // A new peer gets 10 s at most, however long the worker timeout.
			r.join("w3", fault)
			require.Contains(t, r.awaitAvoided("w3").GetReason(), "cannot reach worker 3")
			r.awaitWork()
			r.requireExactAfter(0)
		})
	}
}

func TestOfTwoNodesThatAreCutFromEachOtherOneIsAvoided(t *testing.T) {
	for name, c := range map[string]struct {
		toW1, toW2     relay.Mode
		drain, remains string
	}{
		"both ways":      {toW1: relay.Mute, toW2: relay.Mute, remains: "w1"},
		"one way":        {toW1: relay.CutToTarget, toW2: relay.Open, remains: "w1"},
		"during a drain": {toW1: relay.Open, toW2: relay.CutToCaller, drain: "w1", remains: "w2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRack(t, "4", linkTimeout)
			r.relays["w1"].Set(c.toW1)
			r.relays["w2"].Set(c.toW2)
			if c.drain != "" {
				r.Metad("worker", "drain", c.drain)
			}
			r.awaitAvoided(map[string]string{"w1": "w2", "w2": "w1"}[c.remains])
			require.Equal(t, admin.Counts{c.remains: 4}, r.Counts(count))
			r.awaitWork()
			r.requireExactAfter(1)
		})
	}
}

func TestJobsLeaveANodeWhoseDisksFill(t *testing.T) {
	t.Parallel()
	r := startRack(t, "adaptive", linkTimeout)
	w3 := r.Compute("w3")
	other := wordcount.Spec("sequence", `{"rate": 200}`)
	other.Name, other.Parallelism = "other", "6"
	other.Fragments, other.Edges = other.Fragments[:3], other.Edges[:2] // without its sink
	r.Create(other)
	await.That(t, "w3 has actors", func() bool { return r.Counts(count)["w3"] == 2 })
	r.awaitWork()

	w3.FillDisks()
	r.AwaitWorker("w3", "is avoided by all", func(w *metadv1.Worker) bool { return w.GetAvoided().GetAllJobs() })
	require.Equal(t, admin.Counts{"w1": 3, "w2": 3}, r.Counts("other/count"))
	require.Equal(t, admin.Counts{"w1": 2, "w2": 2}, r.Counts(count))
	r.AwaitCheckpoint("other")
	r.awaitWork()
	r.requireExact()
}

func TestAFleetThatReturnsApartIsEvenedOut(t *testing.T) {
	s := start(t, 1, "6")
	setTimeout := func(flag string) {
		s.Daemons[0].Kill()
		s.Daemons[0].RestartWith(flag)
	}
	for _, p := range []*harness.Process{s.w1, s.w2, s.w3} {
		p.Kill()
	}
	setTimeout(shortTimeout) // Restarts are counted, so it is short only while no worker is alive.
	for _, name := range []string{"w1", "w2", "w3"} {
		s.AwaitWorkerState(name, lost)
	}
	setTimeout("--worker-timeout=1h")
	s.w1.Restart()
	await.That(t, "w1 has all", func() bool { return s.Counts(count)["w1"] == 6 })
	restarts := s.awaitWork().GetRestarts()
	s.w2.Restart()
	s.w3.Restart()
	await.That(t, "all have their share", func() bool { return s.Counts(count)["w2"] == 2 && s.Counts(count)["w3"] == 2 })
	require.NotEmpty(t, s.Events("even_out"))
	s.requireExactAfter(restarts)
}
