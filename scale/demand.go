package scale

import (
	"math"
	"slices"
	"time"

	"github.com/metad/metad/catalog"
)

const (
	// A source is behind if one of its actors is busy or blocked for this share of its time. One that
	// is neither reads all that it is allowed to, however much is left.
	behindShare = 0.8
	// catchUp is the time in which a source should make up its lag.
	catchUp = time.Minute
	// maxSpeedup bounds one step, since a large backlog would otherwise ask for any number of actors.
	maxSpeedup = 8
	// blindSpeedup is tried when a source is behind, and its lag does not say by how many records.
	blindSpeedup = 2
)

// A stage is one fragment of a dataflow, as its reports show it.
type stage struct {
	*FragmentLoad
	fragment        *catalog.Fragment
	inputs, readers []*stage
	// divided says that some input is shared out among its actors, and not sent to them all.
	divided bool
	// work is the sum of its actors' busy shares, and busiest the largest.
	work, busiest float64
	// pull, in a stage with no input, is how many times its present rate it should read.
	pull float64
}

// stagesOf returns the fragments of a dataflow, each after its inputs. It returns nil unless every
// actor has reported how busy it is since the given time.
func stagesOf(c Cluster, jobs []catalog.JobID, since time.Time) []*stage {
	var all []*stage
	byID := map[catalog.FragmentID]*stage{}
	for _, id := range jobs {
		for _, f := range c.Catalog.Job(id).Fragments {
			s := &stage{FragmentLoad: c.Load.Of(f), fragment: f}
			if s.FragmentLoad == nil || !s.Oldest.After(since) {
				return nil
			}
			for _, a := range s.Actors {
				if !(a.Busy >= 0 && a.Busy <= 1) {
					return nil
				}
				s.work, s.busiest = s.work+float64(a.Busy), max(s.busiest, float64(a.Busy))
			}
			all, byID[f.ID] = append(all, s), s
		}
	}
	for _, id := range jobs {
		for _, e := range c.Catalog.Job(id).Edges {
			if from, to := byID[e.From], byID[e.To]; from != nil { // or else its job has finished
				from.readers, to.inputs = append(from.readers, to), append(to.inputs, from)
				to.divided = to.divided || e.Type != catalog.Broadcast
			}
		}
	}
	return inFlowOrder(all)
}

func inFlowOrder(all []*stage) []*stage {
	ordered := slices.DeleteFunc(slices.Clone(all), func(s *stage) bool { return len(s.inputs) > 0 })
	inputsBefore := map[*stage]int{}
	for i := 0; i < len(ordered); i++ {
		for _, reader := range ordered[i].readers {
			if inputsBefore[reader]++; inputsBefore[reader] == len(reader.inputs) {
				ordered = append(ordered, reader)
			}
		}
	}
	return ordered
}

// A lagSample is a source's lag at one time. The zero value is no sample.
type lagSample struct {
	at  time.Time
	lag float64
}

func (s *stage) lagSample() lagSample {
	return lagSample{at: s.Oldest.Add(s.Newest.Sub(s.Oldest) / 2), lag: s.Lag}
}

// pullSince returns how many times its present rate a source should read, to keep up with its input
// and make up its lag. It reports false if that cannot be told from this report and the last.
func (s *stage) pullSince(last lagSample) (pull float64, known bool) {
	behind := slices.ContainsFunc(s.Actors, func(a ActorLoad) bool { return a.Busy >= behindShare || a.Busy+a.Blocked >= behindShare })
	now := s.lagSample()
	switch {
	case !behind || now.lag == 0:
		return 1, true
	case math.IsNaN(now.lag):
		return blindSpeedup, true
	case last.at.IsZero() || !now.at.After(last.at):
		return 0, false // it may be catching up already
	}
	// This is how much more it must read each second. It is negative if the lag shrinks fast enough.
	shortfall := (now.lag-last.lag)/now.at.Sub(last.at).Seconds() + now.lag/catchUp.Seconds()
	if s.LagInBytes {
		return blindSpeedup, shortfall > 0
	}
	return min(max(0, 1+shortfall/s.RecordsOut), maxSpeedup), s.RecordsOut > 0 && !math.IsNaN(shortfall)
}

// speedups returns how many times its present rate each stage should take. A source is asked for no
// more than the slowest stage behind it could take with the most actors that it may have, since the
// rest would only be blocked.
func speedups(stages []*stage, most func(*stage) int) map[*stage]float64 {
	possible := make(map[*stage]float64, len(stages))
	for _, s := range slices.Backward(stages) {
		possible[s] = float64(most(s)) / (float64(len(s.Actors)) * s.busiest)
		for _, reader := range s.readers {
			possible[s] = min(possible[s], possible[reader])
		}
	}
	wanted := make(map[*stage]float64, len(stages))
	for _, s := range stages {
		if len(s.inputs) == 0 {
			wanted[s] = min(s.pull, max(1, possible[s]))
			continue
		}
		var now, then float64
		for _, input := range s.inputs {
			rate := input.RecordsOut
			if !(rate > 0) {
				rate = 1e-9 // so that inputs of no rate, or an unknown one, count alike
			}
			now, then = now+rate, then+rate*wanted[input]
		}
		wanted[s] = then / now
	}
	return wanted
}

// hottest returns the share of the load that the hottest split has, or in a stage without splits the
// hottest vnode. No number of actors can divide that. It is 0 if it is unknown.
func (s *stage) hottest() float64 {
	var top, total float64
	switch {
	case s.fragment.Source != nil:
		for _, split := range s.Splits {
			top, total = max(top, split.Load), total+split.Load
		}
	case len(s.inputs) > 0 && !s.divided:
		return 1 // each actor gets every record
	default:
		loads := s.vnodeShares.means // one report of a few slow records would make any vnode look hot
		if loads == nil {
			loads = s.VNodes
		}
		for _, load := range loads {
			top, total = max(top, float64(load)), total+float64(load)
		}
	}
	if share := top / total; share > 0 && share <= 1 {
		return share
	}
	return 0
}

// actorsFor returns how many actors would keep the busiest at the target, at some times the present
// rate. Hot is the share of the load that cannot be divided.
func (s *stage) actorsFor(speedup, hot, target float64) float64 {
	actors, work := float64(len(s.Actors)), s.work*speedup
	if hot*actors < 1 {
		return actors * s.busiest * speedup / target
	}
	// The busiest actor has the hot part whatever their number, and an even share of the rest.
	if spare := target - work*hot; spare > 0 {
		return min(actors, work*(1-hot)/spare)
	}
	return actors
}
