package scale

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/retry"
)

const (
	// A group grows once it needs this many times the actors that it has, so that noise moves nothing.
	growAt = 1.08
	// A need that differs from the last by less than this share is averaged with it. More is a real shift.
	noise = 0.25
	// A growth by at least judgedGrowth is undone if it brought less than leastGain of what it should have.
	judgedGrowth, leastGain = 1.2, 0.25
	// A dataflow shrinks only after wanting less for this many times as long as its last resize took.
	shrinkPatience = 60
	// maxPause bounds every wait that a costly, useless or failed resize causes.
	maxPause = time.Hour
)

// backOff is how long to leave a dataflow alone after some bad resizes in a row.
func backOff(times int, interval time.Duration) time.Duration {
	return retry.Pause(times, min(30*interval, maxPause), maxPause)
}

// A groupHistory is what a Sizer remembers of one group.
type groupHistory struct {
	members []catalog.FragmentID
	// need is how many actors the load needs, smoothed.
	need float64
	// peaks has the recent wishes that no later one has reached, so the first is the largest.
	peaks []wish
	// last is its latest resize, until that has been judged.
	last size
	// The group may not grow past ceiling before ceilingEnds. Useless counts the growths in a row that did not help.
	ceiling, useless int
	ceilingEnds      time.Time
}

// A wish is how many actors a group wanted at one time.
type wish struct {
	at     time.Time
	actors int
}

func (h *groupHistory) mostWanted() int { return h.peaks[0].actors }

// An elasticGroup is a group whose size is not fixed, during one observation.
type elasticGroup struct {
	*groupHistory
	name     string
	load     *Load
	root     *stage
	stages   []*stage
	settings catalog.Autoscale
	// actors is how many it has, and slots how many the cluster has room for. An adaptive group has no
	// slots here, since the Sizer never changes it.
	actors, slots int
	resizable     bool
	// hot is the share of its load that cannot be divided.
	hot float64
}

func newElasticGroup(d *Draft, group catalog.Group, root *stage, h *groupHistory) *elasticGroup {
	g := &elasticGroup{
		groupHistory: h, name: d.catalog.FragmentName(root.fragment.ID), load: d.cluster.Load, root: root,
		settings: d.catalog.JobOf(root.fragment.ID).Autoscale.OrDefault(),
		actors:   len(root.Actors), resizable: group.Policy == catalog.ByLoad, hot: root.hottest(),
	}
	if h == nil {
		g.groupHistory = &groupHistory{peaks: []wish{{at: g.load.At, actors: g.actors}}}
	}
	if g.members = group.Members; g.resizable {
		g.slots = d.group(root.fragment.ID).candidates().slots
	}
	return g
}

// useful returns the most actors that the group is allowed and could keep busy, in a cluster of any size.
func (g *elasticGroup) useful() int {
	most := g.root.Layout.VNodeCount()
	if source := g.root.fragment.Source; source != nil {
		most = min(most, len(source.Splits))
	}
	if g.hot > 0 {
		most = int(min(float64(most), math.Ceil(1/g.hot)))
	}
	if g.load.At.Before(g.ceilingEnds) {
		most = min(most, g.ceiling)
	}
	return max(g.actors, min(most, cmp.Or(g.settings.Max, most)))
}

// possible is useful in this cluster.
func (g *elasticGroup) possible() int { return max(g.actors, min(g.useful(), g.slots)) }

// neediest returns the member that needs the most actors at these rates, and how many.
func (g *elasticGroup) neediest(speedups map[*stage]float64) (member *stage, actors float64) {
	for _, s := range g.stages {
		if n := s.actorsFor(speedups[s], g.hot, g.settings.Target); member == nil || n > actors {
			member, actors = s, n
		}
	}
	return member, actors
}

// bounded rounds a need up to whole actors, no fewer than the job asks for and no more than most.
func (g *elasticGroup) bounded(need float64, most int) int {
	if !(need < float64(most)) {
		return most
	}
	return max(int(math.Ceil(need)), min(g.settings.Min, most))
}

// record adds the present need to the history, and forgets the wishes that are older than the window.
func (g *elasticGroup) record(speedups map[*stage]float64, window time.Duration) {
	_, need := g.neediest(speedups)
	if math.Abs(need-g.need) < noise*g.need {
		need = (need + g.need) / 2
	}
	g.need = need
	now := wish{at: g.load.At, actors: g.bounded(need, g.useful())}
	g.peaks = append(slices.DeleteFunc(g.peaks, func(w wish) bool { return w.actors <= now.actors || now.at.Sub(w.at) > window }), now)
}

// decide returns the size that the group should have now.
func (g *elasticGroup) decide(inAnyCluster, inThisCluster map[*stage]float64) size {
	member, _ := g.neediest(inThisCluster)
	speedup, last := inThisCluster[member], g.last
	s := size{root: g.root.fragment.ID, from: g.actors, to: g.actors, rate: g.rate(), speedup: speedup}
	need := g.need
	if speedup < inAnyCluster[member] {
		need *= speedup / inAnyCluster[member]
	}
	g.last = size{}
	switch short := need > growAt*float64(g.actors); {
	case !g.resizable:
	case short && last.to == g.actors && last.wasUseless(s.rate):
		g.useless++
		pause := backOff(g.useless, g.load.Interval)
		g.ceiling, g.ceilingEnds, g.peaks = last.from, g.load.At.Add(pause), []wish{{at: g.load.At, actors: last.from}}
		s.to = last.from
		s.reason = fmt.Sprintf("%s took %.0f records a second with %s and %.0f with %d, so it will not grow for %v",
			g.name, last.rate, actors(last.from), s.rate, last.to, pause)
	case short:
		s.to = max(g.actors, g.bounded(need, g.possible()))
		s.reason = fmt.Sprintf("%s needs %.1f actors, as its busiest is %.0f%% busy and its input asks for %.1f times its rate",
			g.name, need, 100*member.busiest, speedup)
	default:
		s.to = min(g.actors, g.mostWanted())
		s.reason = fmt.Sprintf("%s has lately needed %s at most, and its busiest is %.0f%% busy", g.name, actors(s.to), 100*member.busiest)
		if last.to > last.from {
			g.useless = 0
		}
	}
	return s
}

// rate returns the records that the group takes each second.
func (g *elasticGroup) rate() float64 {
	if len(g.root.inputs) == 0 {
		return g.root.RecordsOut
	}
	return g.root.RecordsIn
}

// wasUseless reports whether this growth should have raised the group's rate, and hardly has.
func (s size) wasUseless(rate float64) bool {
	expected := min(float64(s.to)/float64(s.from), s.speedup)
	return expected >= judgedGrowth && rate < s.rate*(1+leastGain*(expected-1))
}
