package scale_test

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
)

const loadInterval = 10 * time.Second

// A line is the job src > a > b under a load whose truth is known, with a Sizer that acts on it.
type line struct {
	*st.Cluster
	t     *testing.T
	sizer scale.Sizer
	now   time.Time

	// input is the records that arrive each second, and lag those that wait.
	input, lag float64
	// cost is the seconds that a record takes in each fragment. Hot is the share of one key in fragment a.
	cost map[string]float64
	hot  float64
	// limit, unless 0, is the rate of a service that a's actors all wait for.
	limit float64
	// resizeTakes is what each resize costs, and distort edits each report.
	resizeTakes time.Duration
	distort     func(*scale.FragmentLoad)

	changes []string
	wanted  map[catalog.FragmentID]int
}

func newLine(t *testing.T, slots int, autoscale catalog.Autoscale) *line {
	l := &line{Cluster: st.New(t), t: t, now: time.Unix(1e9, 0), input: 1000, cost: map[string]float64{"src": 1e-5, "a": 1.7e-3, "b": 0.8e-3}}
	l.Set("A B", st.Weight(slots/2))
	spec := st.Spec("j", catalog.ByLoad, "src > a > b")
	spec.Autoscale = autoscale
	l.Apply(scale.Create(l.Cluster.Cluster, spec))
	l.Feed("j/src", st.Splits(1)...)
	return l
}

func (l *line) sizes() [2]int {
	return [2]int{len(l.Fragment("j/a").Layout.Actors()), len(l.Fragment("j/b").Layout.Actors())}
}

// shares returns each actor's share of a fragment's records.
func (l *line) shares(f *catalog.Fragment) []float64 {
	hot, actors := 0.0, len(f.Layout.Actors())
	if f.Name == "a" {
		hot = l.hot
	}
	shares := slices.Repeat([]float64{(1 - hot) / float64(actors)}, actors)
	shares[0] += hot
	return shares
}

// measure lets one interval pass, and returns its reports.
func (l *line) measure() *scale.Load {
	l.now = l.now.Add(loadInterval)
	offered := l.input + l.lag/loadInterval.Seconds()
	rate := min(offered, cmp.Or(l.limit, offered))
	for _, f := range l.Job("j").Fragments {
		rate = min(rate, 1/(l.cost[f.Name]*l.shares(f)[0]))
	}
	l.lag = (offered - rate) * loadInterval.Seconds()

	load := &scale.Load{At: l.now, Interval: loadInterval, Fragments: map[catalog.FragmentID]*scale.FragmentLoad{}}
	for _, f := range l.Job("j").Fragments {
		figures := &scale.FragmentLoad{Layout: f.Layout, Oldest: l.now, Newest: l.now, RecordsIn: rate, RecordsOut: rate, Lag: l.lag}
		for _, share := range l.shares(f) {
			actor := scale.ActorLoad{Busy: float32(min(1, rate*share*l.cost[f.Name]))}
			if f.Name == "src" && l.lag > 0 {
				actor.Blocked = 1 - actor.Busy
			} else if f.Name == "a" && rate == l.limit {
				actor.Busy = 1
			}
			figures.Actors = append(figures.Actors, actor)
		}
		if f.Name == "a" {
			figures.VNodes = slices.Repeat([]float32{float32(1-l.hot) / 256}, 256)
			figures.VNodes[0] += float32(l.hot)
		}
		if l.distort != nil {
			l.distort(figures)
		}
		load.Fragments[f.ID] = figures
	}
	return load
}

// run lets time pass, and returns how many resizes there were.
func (l *line) run(d time.Duration) int {
	before := len(l.changes)
	for range d / loadInterval {
		var resizes []scale.Resize
		l.Load = l.measure()
		resizes, l.wanted = l.sizer.Observe(l.Cluster.Cluster)
		for _, r := range resizes {
			l.Apply(r.Plan(l.Cluster.Cluster))
			l.sizer.Ended(r, l.now, l.resizeTakes, true)
			l.changes = append(l.changes, r.Reason())
		}
	}
	return len(l.changes) - before
}

func TestAllGroupsGrowInOneStepAndShrinkOnlyAfterAWhile(t *testing.T) {
	l := newLine(t, 32, catalog.Autoscale{})
	l.run(10 * time.Minute)
	require.Equal(t, [2]int{2, 1}, l.sizes())
	require.Zero(t, l.run(time.Hour))

	l.input *= 4
	require.Equal(t, 1, l.run(loadInterval))
	require.Regexp(t, `^j/a needs \d\.\d actors, as its busiest is 100% busy and its input asks for 3\.8 times its rate; j/b needs`, l.changes[len(l.changes)-1])
	require.LessOrEqual(t, l.run(10*time.Minute), 2)
	require.Equal(t, [2]int{8, 4}, l.sizes())
	require.Zero(t, l.lag)

	l.input /= 4
	require.Zero(t, l.run(4*time.Minute))
	l.run(2 * time.Minute)
	require.Equal(t, [2]int{2, 1}, l.sizes())
}

func TestASourceWhoseLagIsInBytesOrUnknownStillCatchesUp(t *testing.T) {
	for name, distort := range map[string]func(*scale.FragmentLoad){
		"bytes":   func(f *scale.FragmentLoad) { f.Lag, f.LagInBytes = 80*f.Lag, true },
		"unknown": func(f *scale.FragmentLoad) { f.Lag = math.NaN() },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLine(t, 32, catalog.Autoscale{})
			l.input, l.distort = 4000, distort
			l.run(20 * time.Minute)
			require.Equal(t, [2]int{8, 4}, l.sizes())
			require.Zero(t, l.lag)
		})
	}
}

func TestAGroupStaysWithinItsBoundsAndTheClusterAndSaysWhatItWants(t *testing.T) {
	l := newLine(t, 4, catalog.Autoscale{Min: 2, Max: 6, Target: 0.9, DownAfter: time.Minute})
	l.input = 10
	l.run(5 * time.Minute)
	require.Equal(t, [2]int{2, 2}, l.sizes())

	l.input = 10_000
	l.run(5 * time.Minute)
	require.Equal(t, [2]int{4, 2}, l.sizes(), "b needs no more than a can pass on")
	require.Equal(t, 6, l.wanted[l.Fragment("j/a").ID])

	l.Set("C", st.Weight(8))
	l.run(time.Minute)
	require.Equal(t, [2]int{6, 4}, l.sizes())
}

func TestNeitherAGroupWithAHotKeyNorItsNeighbourGrowsInVain(t *testing.T) {
	l := newLine(t, 32, catalog.Autoscale{})
	l.input, l.hot = 5000, 0.6
	l.run(time.Hour)
	require.Equal(t, [2]int{2, 1}, l.sizes())
	require.Equal(t, 2, l.wanted[l.Fragment("j/a").ID])
}

func TestAGrowthThatDoesNotHelpIsUndoneAndTriedEverMoreRarely(t *testing.T) {
	l := newLine(t, 32, catalog.Autoscale{})
	l.run(10 * time.Minute)
	l.input, l.limit = 4000, 1100
	require.Equal(t, 2, l.run(time.Minute))
	require.Equal(t, 2, l.sizes()[0])
	require.Contains(t, l.changes[len(l.changes)-1], "j/a took 1100 records a second with 2 actors and 1100 with")
	require.Greater(t, l.run(time.Hour), l.run(time.Hour))

	l.limit = 0
	l.run(4 * time.Hour)
	require.Equal(t, [2]int{8, 4}, l.sizes())
}

func TestACostlyResizeIsNotSoonRepeated(t *testing.T) {
	changes := func(cost time.Duration) (n int) {
		l := newLine(t, 32, catalog.Autoscale{})
		l.resizeTakes = cost
		for i := range 12 {
			l.input = []float64{3000, 1000}[i%2]
			n += l.run(10 * time.Minute)
		}
		return n
	}
	require.GreaterOrEqual(t, changes(20*time.Millisecond), 12)
	require.LessOrEqual(t, changes(30*time.Second), 4)
}

func TestUnknownOrOldLoadChangesNothing(t *testing.T) {
	for name, distort := range map[string]func(*scale.FragmentLoad){
		"an actor is silent": func(f *scale.FragmentLoad) { f.Oldest, f.Newest = time.Time{}, time.Time{} },
		"busy is unknown":    func(f *scale.FragmentLoad) { f.Actors[0].Busy = float32(math.NaN()) },
		"no report is new":   func(f *scale.FragmentLoad) { f.Oldest, f.Newest = time.Unix(1e9, 0), time.Unix(1e9, 0) },
	} {
		for _, input := range []float64{1, 8000} {
			l := newLine(t, 32, catalog.Autoscale{})
			l.run(10 * time.Minute)
			l.input, l.distort = input, distort
			require.Zero(t, l.run(time.Hour), name)
			require.Empty(t, l.wanted, name)
		}
	}
}

func TestAnUpdateBringsAGroupWithinItsNewBounds(t *testing.T) {
	l := newLine(t, 32, catalog.Autoscale{})
	spec := st.Spec("j", catalog.ByLoad, "src > a > b")
	spec.Autoscale = catalog.Autoscale{Min: 3, Target: 0.9}
	plan, _, err := scale.Update(l.Cluster.Cluster, spec, false)
	l.Apply(plan, err)
	require.Equal(t, [2]int{3, 3}, l.sizes())
}

func TestAGroupThatGetsEveryRecordOnEveryActorDoesNotGrow(t *testing.T) {
	l := newLine(t, 32, catalog.Autoscale{})
	l.Catalog.DeleteJob(l.Job("j").ID)
	spec := st.Spec("j", catalog.ByLoad, "src > a > b")
	spec.Edges[0].Type = catalog.Broadcast
	l.Apply(scale.Create(l.Cluster.Cluster, spec))
	l.Feed("j/src", st.Splits(1)...)
	before := l.sizes()[0]
	l.input *= 100
	l.run(10 * time.Minute)
	require.LessOrEqual(t, l.sizes()[0], before)
	require.Equal(t, 1, l.wanted[l.Fragment("j/a").ID])
}
