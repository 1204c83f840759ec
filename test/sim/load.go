package sim

import (
	"hash/crc32"
	"math"
	"strconv"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A reporter is how a worker tells its load.
type reporter int

const (
	// truthful reports have 10% of noise.
	truthful reporter = iota
	silent
	// The others lie. An inflating worker claims ten times its load, a wild one anything at all, and a
	// nonsensical one figures that cannot be.
	inflating
	wild
	nonsensical
)

// A meter stands for the workers' reports and the daemon's monitor, and hands each leader the load.
type meter struct {
	*world
	interval time.Duration
	// reporters has, by name, the workers that are not truthful.
	reporters map[string]reporter
	// salt decides which vnodes and splits are hot. When it changes, the load shifts.
	salt    uint32
	stopped bool
	// demand is how many actors each fragment could keep busy.
	demand float64

	// history is that of the leader which was last served.
	history scale.LoadHistory
	served  *leader
}

// measureEvery starts the world's meter.
func (w *world) measureEvery(interval time.Duration) {
	m := &meter{world: w, interval: interval, reporters: map[string]reporter{}, demand: 1}
	var tick func()
	tick = func() {
		if l := w.leader; !m.stopped {
			l.do(func() { m.serve(l) })
			w.after(interval, tick)
		}
	}
	w.meter = m
	w.after(interval, tick)
}

// truth returns the load of a vnode or a split: most have little, and a few have a lot.
func (m *meter) truth(name string) float64 {
	draw := crc32.Update(m.salt, crc32.IEEETable, []byte(name)) * 0x9E3779B9
	return 1 / (0.02 + float64(draw)/math.MaxUint32)
}

func (m *meter) tell(r reporter, name string) float64 {
	switch r {
	case inflating:
		return 10 * m.truth(name)
	case wild:
		return math.Exp(3 * m.NormFloat64())
	case nonsensical:
		return pick(m.dice, math.NaN(), math.Inf(1), -1)
	default:
		return m.truth(name) * math.Exp(0.1*m.NormFloat64())
	}
}

func (m *meter) serve(l *leader) {
	if l != m.served {
		m.history, m.served = scale.LoadHistory{}, l
	}
	load := &scale.Load{At: dawn.Add(m.now), Interval: m.interval, Fragments: map[catalog.FragmentID]*scale.FragmentLoad{}}
	for j := range l.durable.Jobs() {
		if j.State != catalog.Running {
			continue
		}
		for _, f := range j.Fragments {
			load.Fragments[f.ID] = m.measure(l.durable, f)
		}
	}
	m.history.Add(l.durable, load)
	l.post(coordinator.LoadMeasured{Load: load})
}

func (m *meter) measure(c *catalog.Catalog, f *catalog.Fragment) *scale.FragmentLoad {
	unknown, now := math.NaN(), dawn.Add(m.now)
	figures := &scale.FragmentLoad{
		Layout: f.Layout, Oldest: now, Newest: now, RecordsIn: unknown, RecordsOut: unknown, Lag: unknown,
		VNodes: make([]float32, f.Layout.VNodeCount()),
	}
	reporters := map[workerslot.ActorID]reporter{}
	for _, a := range f.Layout.Actors() {
		r := silent
		if w := c.Worker(a.Worker); w != nil && m.process(w.Name) != nil {
			r = m.reporters[w.Name]
		}
		busy := unknown
		if r != silent { // it lies as much about this as about a vnode
			busy = min(1, m.demand/float64(len(f.Layout.Actors()))*m.tell(r, "busy")/m.truth("busy"))
		}
		reporters[a.ID], figures.Actors = r, append(figures.Actors, scale.ActorLoad{Busy: float32(busy)})
		if r == silent {
			figures.Oldest, figures.Newest = time.Time{}, time.Time{}
		}
		for v := range a.VNodes.All() {
			figures.VNodes[v] = float32(m.tell(r, strconv.Itoa(int(v))))
		}
	}
	if figures.Oldest.IsZero() {
		figures.VNodes = nil
	}
	if f.Source != nil {
		for _, s := range f.Source.Splits {
			if r := reporters[s.Actor]; r != silent {
				figures.Splits = append(figures.Splits, scale.SplitLoad{ID: s.ID, Actor: s.Actor, Load: m.tell(r, string(s.ID)), Lag: unknown})
			}
		}
	}
	return figures
}
