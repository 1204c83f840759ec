package recovery_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

type ids = []workerslot.WorkerID

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func everywhere(c *st.Cluster) recovery.Scene {
	s := recovery.Scene{Catalog: c.Catalog}
	for w := range c.Catalog.Workers() {
		s.Hosts = append(s.Hosts, w.ID)
	}
	return s
}

func TestAWorkerIsSuspectOnceItIsNamedAgain(t *testing.T) {
	s := everywhere(st.New(t, "A B C"))
	for _, c := range []struct {
		evidence recovery.Evidence
		times    int
	}{{recovery.Evidence{Blamed: ids{2}}, 1}, {recovery.Evidence{Named: ids{2}}, 2}, {recovery.Evidence{Crashed: ids{2}}, 3}} {
		var q recovery.Inquiry
		for range c.times {
			require.Empty(t, q.Suspects)
			q = q.Failed(s, c.evidence, noon)
		}
		require.Equal(t, ids{2}, q.Suspects)
		_, guilty := q.Ran(s)
		require.Empty(t, guilty, "it has run on its suspect")
		next, guilty := q.Ran(recovery.Scene{Catalog: s.Catalog, Hosts: ids{1, 3}})
		require.Equal(t, ids{2}, guilty)
		require.False(t, next.Open())
	}
}

func TestBrokenLinksAreExplainedByTheFewestWorkers(t *testing.T) {
	c := st.New(t, "A B C D E F")
	suspects := func(links ...recovery.Link) ids {
		return recovery.Inquiry{}.Failed(everywhere(c), recovery.Evidence{Links: links}, noon).Suspects
	}
	require.Equal(t, ids{2}, suspects(recovery.Link{2, 1}), "the newer end")
	require.Equal(t, ids{1}, suspects(recovery.Link{2, 1}, recovery.Link{1, 3}))
	require.Equal(t, ids{1, 6}, suspects(recovery.Link{2, 1}, recovery.Link{3, 1}, recovery.Link{5, 6}))
	require.Empty(t, suspects(recovery.Link{1, 99}), "a report may name a worker that does not exist")
	var all []recovery.Link
	for i := range workerslot.WorkerID(36) {
		if from, to := 1+i/6, 1+i%6; from != to {
			all = append(all, recovery.Link{from, to})
		}
	}
	require.Empty(t, suspects(all...), "the whole network is down")
	c.Set("A", st.Drain)
	require.Equal(t, ids{1}, suspects(recovery.Link{2, 1}), "the end that is leaving anyway")
}

func TestTheOtherEndOfALinkIsTriedIfTheFirstIsNeeded(t *testing.T) {
	s, cut := everywhere(st.New(t, "A B")), recovery.Evidence{Links: []recovery.Link{{1, 2}}}
	require.Equal(t, ids{1}, recovery.Inquiry{}.Failed(s, cut, noon).NoRoom().Failed(s, cut, noon).Suspects)
}

// The worker that reports each failure is drawn at random, so only the experiments can tell.
func TestOneBadWorkerIsFoundWhoeverIsNamed(t *testing.T) {
	s := everywhere(st.New(t, "A B C D E"))
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		bad, now := s.Hosts[random.IntN(5)], noon
		var q recovery.Inquiry
		for ; !slices.Contains(q.Suspects, bad); now = now.Add(10 * time.Second) {
			require.Less(t, now.Sub(noon), 5*time.Minute, "seed %d", seed)
			require.LessOrEqual(t, len(q.Suspects), 3)
			q = q.Failed(s, recovery.Evidence{Named: ids{s.Hosts[random.IntN(5)]}}, now)
		}
	}
}

func TestAJobThatAlwaysFailsIsSeldomMoved(t *testing.T) {
	s := everywhere(st.New(t, "A B C"))
	for _, e := range []recovery.Evidence{{Named: ids{1}}, {Blamed: ids{1}}} {
		var q recovery.Inquiry
		experiments := 0
		for i := range 360 {
			q = q.Failed(s, e, noon.Add(time.Duration(i)*10*time.Second))
			experiments += min(len(q.Suspects), 1)
		}
		require.InDelta(t, 17, experiments, 3, "in an hour")
	}
}

func TestAvoidanceSpreadsDoublesAndStopsAtHalf(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("up", 1, "x")
	c.Create("down", 1, "up/x > y")
	c.Create("other", 1, "x")
	avoid := func(worker, job string) (a *catalog.Avoidance) {
		a = recovery.Avoid(c.Catalog, c.Catalog.WorkerNamed(worker), recovery.Finding{Job: c.Job(job).ID}, noon)
		c.Set(worker, func(w *catalog.Worker) { w.Avoidance = a })
		return a
	}
	a := avoid("C", "up")
	require.True(t, recovery.Covers(c.Catalog, a, []catalog.JobID{c.Job("down").ID}))
	require.False(t, recovery.Covers(c.Catalog, a, []catalog.JobID{c.Job("other").ID}))
	require.False(t, avoid("C", "down").All, "one dataflow cannot agree with itself")
	require.True(t, avoid("C", "other").All)
	require.Nil(t, avoid("B", "up"))

	for _, minutes := range []float64{1, 2, 4, 8, 16, 30, 30} {
		a = avoid("C", "up")
		require.Equal(t, minutes, a.Until.Sub(noon).Minutes())
		a.Expired = true
	}
}

func TestActorsGoHomeAfterAnExperiment(t *testing.T) {
	c := st.New(t, "A B C")
	c.Create("j", catalog.Adaptive, "adaptive > custom")
	c.Apply(c.Reschedule("j/custom:[A:+2]", false))
	before, dataflow := c.Loads(), []catalog.JobID{c.Job("j").ID}
	var home recovery.Home
	for _, without := range []ids{{1}, {2}, nil} {
		home = home.After(c.Apply(recovery.PlanWithout(c.Cluster, dataflow, home, without)))
		for _, id := range without {
			require.Zero(t, c.Catalog.Load(id).Actors)
		}
	}
	require.Equal(t, before, c.Loads())

	home = home.After(c.Apply(recovery.PlanWithout(c.Cluster, dataflow, home, ids{1})))
	c.Apply(c.Reschedule("j/custom:[B:-1,C:+1]", false))
	asked := c.Counts("j/custom")
	c.Apply(recovery.PlanWithout(c.Cluster, dataflow, home, nil))
	require.Equal(t, asked, c.Counts("j/custom"), "what an operator has asked for since then stands")
}
