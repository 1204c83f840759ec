package load

import (
	"cmp"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/scale"
)

// ForPlanning returns a copy of the figures in the form that planners take.
func (f *Fragment) ForPlanning() *scale.FragmentLoad {
	s := f.Summary()
	copied := &scale.FragmentLoad{
		Layout: f.Layout, RecordsIn: float64(s.RecordsIn), RecordsOut: float64(s.RecordsOut), Lag: float64(s.Lag),
		LagInBytes: f.LagUnit == metadv1.LagUnit_LAG_UNIT_BYTES,
	}
	oldest, newest := f.Actors[0].reported, f.Actors[0].reported
	allLoads, allBytes := true, true
	for _, a := range f.Actors {
		oldest, newest = min(oldest, a.reported), max(newest, a.reported)
		allLoads, allBytes = allLoads && a.hasVNodeLoads, allBytes && a.hasVNodeBytes
	}
	if oldest != 0 {
		copied.Oldest, copied.Newest = time.Unix(0, oldest), time.Unix(0, newest)
		copied.Actors = make([]scale.ActorLoad, len(f.Actors))
		for i, a := range f.Actors {
			copied.Actors[i] = scale.ActorLoad{Busy: float32(a.Busy), Blocked: float32(a.Blocked)}
		}
	}
	if allLoads {
		copied.VNodes = plain(f.vnodeLoads)
	}
	if allBytes {
		copied.VNodeBytes = plain(f.vnodeBytes)
	}
	for _, splits := range f.splits {
		for _, s := range splits {
			copied.Splits = append(copied.Splits, scale.SplitLoad{ID: s.ID, Actor: s.Actor, Load: float64(s.Load), Lag: float64(s.Lag)})
		}
	}
	slices.SortFunc(copied.Splits, func(a, b scale.SplitLoad) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Actor, b.Actor)) })
	return copied
}

func plain(figures []Figure) []float32 {
	values := make([]float32, len(figures))
	for i, f := range figures {
		values[i] = float32(f)
	}
	return values
}
