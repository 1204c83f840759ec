package catalog

import (
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
)

func TestBuild(t *testing.T) {
	c := newCluster(t)
	c.add("up", "x")
	c.commit()
	before := contents(c.Catalog)

	s := sketch("j", "src = a, up/x * a, j/a ! b")
	s.Fragments[1].Operator, s.Fragments[1].Config, s.Fragments[1].Policy = "count", "\xff", 3
	j, next, err := c.Build(s, IDs{Job: 7, Fragment: 10, Actor: 20})
	require.NoError(t, err)
	require.Equal(t, IDs{Job: 8, Fragment: 13, Actor: 20}, next)
	require.Equal(t, &Job{
		ID: 7, Name: "j", State: Running, Settings: Settings{Policy: Adaptive, VNodes: 256, SplitBatch: DefaultSplitBatch},
		Fragments: []*Fragment{
			{ID: 10, Name: "src", Source: &Source{}},
			{ID: 11, Name: "a", Operator: "count", Config: "\xff", Policy: 3},
			{ID: 12, Name: "b", Single: true},
		},
		Edges: []Edge{{10, 11, NoShuffle}, {1, 11, Broadcast}, {11, 12, Simple}},
	}, j)
	require.Empty(t, j.Hosts())
	require.Equal(t, before, contents(c.Catalog))
	require.False(t, c.Dirty())
}

func TestBuildsCanShareASnapshot(t *testing.T) {
	c := newCluster(t)
	c.add("up", "x")
	snapshot := c.Seal().Catalog()
	var builds sync.WaitGroup
	errs := make([]error, 4)
	for i := range errs {
		builds.Go(func() { _, _, errs[i] = snapshot.Build(sketch("j", "up/x = a"), c.next) })
	}
	builds.Wait()
	require.NoError(t, errors.Join(errs...))
}

// An option changes a sketch.
type option func(*Spec)

func jobPolicy(p Policy) option           { return func(s *Spec) { s.Policy = p } }
func vnodes(n int) option                 { return func(s *Spec) { s.VNodes = n } }
func policy(name string, p Policy) option { return func(s *Spec) { s.fragment(name).Policy = p } }
func spread(name string, d Distribution) option {
	return func(s *Spec) { s.fragment(name).Distribution = d }
}

func job(name, graph string, options ...option) Spec {
	s := sketch(name, graph)
	for _, change := range options {
		change(&s)
	}
	return s
}

// neighbours returns a cluster with jobs of every sort to read from.
func neighbours(t *testing.T) *cluster {
	c := newCluster(t)
	c.create(job("up", "x, count ! one", jobPolicy(3)))
	c.create(job("four", "x", jobPolicy(4)))
	c.add("mid", "up/x = y")
	c.add("free", "x")
	c.add("paused", "x")
	c.setState("paused", Suspended)
	c.add("done", "x")
	c.setState("done", Finished)
	return c
}

type refusal struct {
	spec Spec
	kind error
	want string
}

func requireRefusals(t *testing.T, c *cluster, build func(Spec, IDs) (*Job, IDs, error), refusals []refusal) {
	before := fmt.Sprint(contents(c.Catalog))
	for _, r := range refusals {
		t.Run(r.want, func(t *testing.T) {
			j, next, err := build(r.spec, c.next)
			requireRefusal(t, err, r.kind, r.want)
			require.Nil(t, j)
			require.Equal(t, c.next, next)
			require.Equal(t, before, fmt.Sprint(contents(c.Catalog)))
		})
	}
}

func TestBuildRefusals(t *testing.T) {
	ring := "f0"
	for i := range 100 {
		ring += fmt.Sprintf(", f%d > f%d", i, (i+1)%100)
	}
	c := neighbours(t)
	requireRefusals(t, c, c.Build, []refusal{
		{job("up", "a"), ErrExists, "there is already a job up"},
		{job("j", "words, j/wrods > a"), ErrInvalid, `edges[0]: from: job j has no fragment "wrods"; did you mean words?`},
		{job("j", "a > up/x"), ErrInvalid, `edges[0]: to: job j has no fragment "up/x"; an edge leads`},
		{job("j", "up/Cont > a"), ErrNotFound, `job up has no fragment "Cont"; did you mean count?`},
		{job("j", "nope/x > a"), ErrNotFound, `there is no job "nope"`},
		{job("j", "a > a"), ErrInvalid, "fragment a leads to itself"},
		{job("j", "a > b, j/a * b"), ErrInvalid, "edges[1]: there is already an edge from j/a to b"},
		{job("j", "in > a, a = b, b = c, c = a"), ErrInvalid, "cycle: a -> b -> c -> a;"},
		{job("j", ring), ErrInvalid, "f7 -> ... -> f93"},
		{job("j", "a > src"), ErrInvalid, "src is a source"},
		{job("j", "up/x = a", vnodes(8)), ErrForbidden, "job up has 256 and job j has 8"},
		{job("j", "paused/x > a"), ErrForbidden, "metad job resume paused"},
		{job("j", "done/x > a"), ErrForbidden, "job done is finished"},

		{job("j", "a ! b", spread("b", Hashed)), ErrInvalid, "b has a simple input, but fragment b has distribution hash"},
		{job("j", "a = b", spread("b", Single), policy("a", 2)), ErrInvalid, "b has distribution single, but fragment a has parallelism 2"},
		{job("j", "up/one = a", spread("a", Hashed)), ErrForbidden, "up/one is single, but fragment a has distribution hash"},
		{job("j", "up/x = a, b ! a"), ErrForbidden, "a has a simple input, but fragment up/x has distribution hash"},
		{job("j", "up/x = a, up/one = a"), ErrForbidden, "up/one is single, but fragment up/x"},

		{job("j", "a = b, b = c", policy("a", 2), policy("c", Adaptive)), ErrInvalid, "c has parallelism adaptive, but its no_shuffle partner a has 2"},
		{job("j", "mid/y = a", policy("a", 5)), ErrForbidden, "fragment a has parallelism 5, but job up decides"},
		{job("j", "mid/y = a", jobPolicy(5)), ErrForbidden, "job j has parallelism 5, but job up decides"},
		{job("j", "up/x = a, four/x = a"), ErrForbidden, "four/x has parallelism 4, but job up decides"},
	})
}

func TestBuildAccepts(t *testing.T) {
	for name, test := range map[string]struct {
		spec    Spec
		singles string
	}{
		"a diamond":                       {job("j", "a = b, a = c, b = d, c = d"), ""},
		"single spreads both ways":        {job("j", "a = b, b = c, in ! b, c > out"), "a b c"},
		"single spreads between roots":    {job("j", "a = c, b = c", spread("a", Single), policy("b", 1), policy("c", Adaptive)), "a c b"},
		"single comes from another job":   {job("j", "up/one = a, a = b", jobPolicy(8)), "a b"},
		"the decider's own parallelism":   {job("j", "mid/y = a", jobPolicy(3), policy("a", 3)), ""},
		"a default for the other groups":  {job("j", "up/x = a, a > b", jobPolicy(5)), ""},
		"an adaptive follower":            {job("j", "up/x = a", jobPolicy(Adaptive)), ""},
		"an adaptive group joins a fixed": {job("j", "up/x = a, free/x = a"), ""},
		"other vnodes over a hash edge":   {job("j", "up/x > a", vnodes(1)), ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := neighbours(t)
			j, _, err := c.Build(test.spec, c.next)
			require.NoError(t, err)
			var singles []string
			for _, f := range j.Fragments {
				if f.Single {
					singles = append(singles, f.Name)
				}
			}
			require.Equal(t, "["+test.singles+"]", fmt.Sprint(singles))
		})
	}
}

func TestBuildGuardsIDs(t *testing.T) {
	c, s := neighbours(t), sketch("j", "a, b")
	_, next, err := c.Build(s, IDs{Job: math.MaxUint32 - 1, Fragment: math.MaxUint32 - 2})
	require.NoError(t, err)
	require.Equal(t, IDs{Job: math.MaxUint32, Fragment: math.MaxUint32}, next)

	_, _, err = c.Build(s, IDs{Job: math.MaxUint32, Fragment: 100})
	requireRefusal(t, err, ErrNoRoom, "no job ids left")
	_, _, err = c.Build(s, IDs{Job: 100, Fragment: math.MaxUint32 - 1})
	requireRefusal(t, err, ErrNoRoom, "no fragment ids left")
	for _, next := range []IDs{{0, 100, 1}, {1, 100, 1}, {100, 0, 1}, {100, 1, 1}} {
		_, _, err = c.Build(s, next)
		require.ErrorContains(t, err, "is not free")
	}
}

func TestRebuildKeepsWhatASpecDoesNotSay(t *testing.T) {
	c := newCluster(t)
	c.create(job("j", "src > a, src2, gone", jobPolicy(3), policy("a", 2)))
	c.setSplits("j/src", "s")
	c.setSplits("j/src2", "s")
	c.editFragment("j/a", func(f *Fragment) { f.FirstEpoch = 5 })
	c.editJob("j", func(j *Job) {
		j.State, j.Run, j.Restarts, j.LastError, j.Keep, j.Committed, j.CommittedAt = Suspended, 3, 2, "oops", []Epoch{4}, 9, noon
	})
	old := c.JobNamed("j")

	s := sketch("j", "new ! a, src, src2")
	s.SplitBatch, s.fragment("a").Config, s.fragment("src2").Source = 7, "changed", false
	j, next, err := c.Rebuild(s, c.next)
	require.NoError(t, err)
	require.Equal(t, IDs{c.next.Job, 6, c.next.Actor}, next)

	want := *old
	want.Policy, want.SplitBatch, want.Edges = Unset, 7, []Edge{{5, 2, Simple}}
	want.Fragments = []*Fragment{
		{ID: 5, Name: "new"},
		{ID: 2, Name: "a", Config: "changed", Single: true, FirstEpoch: 5, Layout: old.Fragments[1].Layout},
		old.Fragments[0],
		{ID: 3, Name: "src2", Layout: old.Fragments[2].Layout},
	}
	require.Equal(t, &want, j)
	require.Same(t, old.Fragments[0].Source, j.Fragment(1).Source)
	require.Same(t, old.Fragments[1].Layout, j.Fragment(2).Layout)
	require.False(t, old.Fragments[1].Single)
}

func TestRebuildRefusals(t *testing.T) {
	c := neighbours(t)
	c.add("tail", "mid/y > z, up/one = last")
	c.add("ended", "free/x > z")
	c.setState("ended", Finished)
	requireRefusals(t, c, c.Rebuild, []refusal{
		{job("nope", "a"), ErrNotFound, `there is no job "nope"`},
		{job("four", "x", vnodes(8)), ErrForbidden, "job four has 256, and cannot change to 8"},
		{job("up", "one"), ErrForbidden, "x cannot be removed, since job mid reads it"},
		{job("free", "y"), ErrForbidden, "x cannot be removed, since job ended reads it"},
		{job("four", "four/x > y"), ErrInvalid, `job four has no fragment "x"`},
		{job("four", "2/x > y"), ErrInvalid, `job four has no fragment "x"`},
		{job("up", "one ! x"), ErrForbidden, "x has a simple input, but fragment mid/y has distribution hash"},
		{job("up", "x, one", spread("one", Hashed)), ErrForbidden, "tail/last is single, but fragment one"},
		{job("up", "one, mid/y = x"), ErrForbidden, "cycle of jobs: up -> mid -> up"},
		{job("mid", "y, tail/z > apart"), ErrForbidden, "cycle of jobs: mid -> tail -> mid"},
		{job("free", "paused/x > x"), ErrForbidden, "job paused is suspended, so a running job"},
		{job("paused", "free/x > x"), ErrForbidden, "metad job resume paused"},
		{job("ended", "free/x * z"), ErrForbidden, "job free is running, so a finished job"},
		{job("mid", "up/x = y", policy("y", 2)), ErrForbidden, "job up decides"},
	})
}

func TestRebuildAllowsWhatTheJobAlreadyHad(t *testing.T) {
	c := neighbours(t)
	s := job("j", "four/x = a, free/x > a", jobPolicy(4), policy("a", 4))
	edges := c.create(s).Edges
	c.setState("free", Finished)
	c.editJob("four", func(j *Job) { j.Policy = 6 })
	require.Equal(t, edges, c.update(s).Edges)

	c.update(job("four", "x", jobPolicy(2)))
	require.Equal(t, Policy(2), c.Group(c.fragment("j/a").ID).Policy)
}
