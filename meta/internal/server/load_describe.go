package server

import (
	"google.golang.org/protobuf/types/known/wrapperspb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/load"
)

// mostListed is how many of a fragment's vnodes, and of its splits, are singled out.
const mostListed = 10

// figure returns nil for a figure that is unknown.
func figure(f load.Figure) *wrapperspb.DoubleValue {
	if !f.Known() {
		return nil
	}
	return wrapperspb.Double(f.Rounded())
}

func describeJobLoad(view *coordinator.View, j *catalog.Job, figures load.Job) *metadv1.JobLoad {
	d := &metadv1.JobLoad{
		Id: uint32(j.ID), Name: j.Name, State: JobState(j, view.Status(j.ID)),
		RecordsPerSecond: figure(figures.Records), Busy: figure(figures.Busy), Blocked: figure(figures.Blocked),
		StateBytes: figure(figures.StateBytes), Lag: figure(figures.Lag), LagUnit: figures.LagUnit,
	}
	for _, id := range figures.Bottlenecks {
		d.Bottlenecks = append(d.Bottlenecks, view.Catalog.FragmentName(id))
	}
	return d
}

func describeWorkerLoad(w *catalog.Worker, figures *load.Worker) *metadv1.WorkerLoad {
	return &metadv1.WorkerLoad{
		Id: uint32(w.ID), Name: w.Name, Actors: uint32(figures.Actors), ReportingActors: uint32(figures.Reporting),
		BusyActors: figure(figures.Busy.SumOfKnown()), MaxBusy: figure(figures.Busy.Max()),
		RecordsInPerSecond: figure(figures.RecordsIn.SumOfKnown()), StateBytes: figure(figures.StateBytes.SumOfKnown()),
	}
}

func describeFragmentLoad(f *catalog.Fragment, figures *load.Fragment, withVNodes bool) *metadv1.FragmentLoad {
	s := figures.Summary()
	d := &metadv1.FragmentLoad{
		Id: uint32(f.ID), Name: f.Name, ReportingActors: uint32(s.Reporting),
		RecordsInPerSecond: figure(s.RecordsIn), RecordsOutPerSecond: figure(s.RecordsOut),
		Busy: figure(s.Busy), Blocked: figure(s.Blocked), MaxBusy: figure(s.Busiest.Busy), Skew: figure(s.Skew),
		StateBytes: figure(s.StateBytes), Lag: figure(s.Lag), LagUnit: s.LagUnit,
	}
	for _, hot := range figures.HotVNodes(mostListed) {
		d.HotVnodes = append(d.HotVnodes, &metadv1.HotVnode{
			Vnode: uint32(hot.VNode), Share: hot.Share.Rounded(), ActorId: uint32(hot.Actor), WorkerId: uint32(hot.Worker), Dominant: hot.Dominant,
		})
	}
	splits := figures.Splits()
	for _, split := range splits[:min(len(splits), mostListed)] {
		d.Splits = append(d.Splits, &metadv1.SplitLoad{Id: string(split.ID), ActorId: uint32(split.Actor), Load: figure(split.Load), Lag: figure(split.Lag)})
	}
	for i := range figures.Actors {
		d.Actors = append(d.Actors, describeActorLoad(figures, i, withVNodes))
	}
	return d
}

func describeActorLoad(figures *load.Fragment, index int, withVNodes bool) *metadv1.ActorLoad {
	placed, a := figures.Layout.Actors()[index], figures.Actors[index]
	d := &metadv1.ActorLoad{
		Id: uint32(placed.ID), WorkerId: uint32(placed.Worker),
		RecordsInPerSecond: figure(a.RecordsIn), RecordsOutPerSecond: figure(a.RecordsOut),
		Busy: figure(a.Busy), Blocked: figure(a.Blocked), Load: figure(a.Load), StateBytes: figure(a.StateBytes), Lag: figure(a.Lag),
	}
	if !withVNodes {
		return d
	}
	for r := range placed.VNodes.Ranges() {
		d.Vnodes = append(d.Vnodes, &metadv1.VnodeRange{First: uint32(r.First), Last: uint32(r.Last)})
	}
	for _, f := range figures.VNodeLoads(index) {
		d.VnodeLoads = append(d.VnodeLoads, float32(f))
	}
	for _, f := range figures.VNodeStateBytes(index) {
		d.VnodeStateBytes = append(d.VnodeStateBytes, float32(f))
	}
	return d
}
