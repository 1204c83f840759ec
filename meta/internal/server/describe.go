package server

import (
	"iter"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/workerslot"
)

var (
	jobStates = [...]metadv1.JobState{
		catalog.Running:   metadv1.JobState_JOB_STATE_RUNNING,
		catalog.Suspended: metadv1.JobState_JOB_STATE_SUSPENDED,
		catalog.Finished:  metadv1.JobState_JOB_STATE_FINISHED,
	}
	sourcePhases = [...]metadv1.SourcePhase{
		catalog.Waiting: metadv1.SourcePhase_SOURCE_PHASE_WAITING,
		catalog.Reading: metadv1.SourcePhase_SOURCE_PHASE_READING,
		catalog.Done:    metadv1.SourcePhase_SOURCE_PHASE_DONE,
	}
	edgeTypes = [...]metadv1.EdgeType{
		catalog.Hash:      metadv1.EdgeType_EDGE_TYPE_HASH,
		catalog.Broadcast: metadv1.EdgeType_EDGE_TYPE_BROADCAST,
		catalog.Simple:    metadv1.EdgeType_EDGE_TYPE_SIMPLE,
		catalog.NoShuffle: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE,
	}
)

// JobState returns the state that the API shows for a job.
func JobState(j *catalog.Job, status coordinator.JobStatus) metadv1.JobState {
	switch {
	case status.Creating != nil:
		return metadv1.JobState_JOB_STATE_CREATING
	case status.Recovering && j.State == catalog.Running:
		return metadv1.JobState_JOB_STATE_RECOVERING
	default:
		return jobStates[j.State]
	}
}

// summarizeJob describes a job without its fragments and edges.
func summarizeJob(view *coordinator.View, j *catalog.Job) *metadv1.Job {
	status := view.Status(j.ID)
	d := &metadv1.Job{
		Id: uint32(j.ID), Name: j.Name, State: JobState(j, status), Parallelism: j.Policy.String(),
		CommittedEpoch: uint64(j.Committed), Restarts: uint32(j.Restarts),
		Revision: uint64(j.Revision), VnodeCount: uint32(j.VNodes), Hash: metadv1.HashOf(j.Hash), Balance: balances[j.Balance],
	}
	describeError(d, j, status)
	if !j.CommittedAt.IsZero() {
		d.CommittedAt = timestamppb.New(j.CommittedAt)
	}
	autoscaled := j.Autoscale != catalog.Autoscale{}
	for _, group := range groupsOf(view.Catalog, j) {
		if group.Policy == catalog.Custom {
			d.Parallelism = catalog.Custom.String()
		}
		autoscaled = autoscaled || group.Policy == catalog.ByLoad
	}
	if autoscaled {
		d.Autoscale = describeAutoscale(j.Autoscale.OrDefault())
	}
	d.Holdups = describeHoldups(view, j)
	if copied, under := view.Warming(j.ID); under {
		d.Warming = &metadv1.Warming{BytesDone: copied.Done, BytesTotal: copied.Total}
	}
	phases := j.Phases()
	for _, f := range j.Fragments {
		d.ActorCount += uint32(len(f.Layout.Actors()))
		if s := f.Source; s != nil {
			d.Sources = append(d.Sources, &metadv1.SourceProgress{
				FragmentId: uint32(f.ID), Name: f.Name, Phase: sourcePhases[phases[f.ID]],
				SplitsFinished: uint32(s.Finished), SplitsAssigned: uint32(len(s.Splits)),
				ListingEnded: s.Ended, Endless: s.Endless, Stale: slices.Contains(status.Stale, f.ID),
			})
		}
	}
	return d
}

// groupsOf returns the group of each of a job's fragments, unless the job is still being created.
func groupsOf(c *catalog.Catalog, j *catalog.Job) map[catalog.FragmentID]catalog.Group {
	groups := map[catalog.FragmentID]catalog.Group{}
	if c.Job(j.ID) != nil {
		for _, group := range c.Groups(j) {
			for _, id := range group.Members {
				groups[id] = group
			}
		}
	}
	return groups
}

func describeEdges(c *catalog.Catalog, j *catalog.Job) []*metadv1.EdgeSpec {
	var edges []*metadv1.EdgeSpec
	for _, e := range j.Edges {
		edge := &metadv1.EdgeSpec{To: j.Fragment(e.To).Name, Type: edgeTypes[e.Type]}
		if from := j.Fragment(e.From); from != nil {
			edge.From = from.Name
		} else if c.JobOf(e.From) != nil {
			edge.From = c.FragmentName(e.From)
		}
		edges = append(edges, edge)
	}
	return edges
}

// fragmentParts yields a job's fragments, each in as many parts as it takes to fit a message.
func fragmentParts(c *catalog.Catalog, j *catalog.Job) iter.Seq[*metadv1.Fragment] {
	return func(yield func(*metadv1.Fragment) bool) {
		groups := groupsOf(c, j)
		for _, f := range j.Fragments {
			part, size := describeFragment(f, groups[f.ID]), 0
			for actor := range actorParts(f) {
				n := proto.Size(actor) + framing
				if size += n; size > maxMessage && len(part.GetActors()) > 0 {
					if !yield(part) {
						return
					}
					part, size = &metadv1.Fragment{Id: uint32(f.ID)}, n
				}
				part.Actors = append(part.Actors, actor)
			}
			if !yield(part) {
				return
			}
		}
	}
}

func describeFragment(f *catalog.Fragment, group catalog.Group) *metadv1.Fragment {
	d := &metadv1.Fragment{
		Id: uint32(f.ID), Name: f.Name, Operator: f.Operator, Source: f.Source != nil,
		Distribution: metadv1.Distribution_DISTRIBUTION_HASH, Parallelism: group.Policy.String(),
	}
	if f.Single {
		d.Distribution = metadv1.Distribution_DISTRIBUTION_SINGLE
	}
	if len(group.Roots) > 0 {
		d.GroupRootId = uint32(group.Roots[0])
	}
	return d
}

// actorParts yields a fragment's actors, each in as many parts as its splits take.
func actorParts(f *catalog.Fragment) iter.Seq[*metadv1.Actor] {
	return func(yield func(*metadv1.Actor) bool) {
		splits := map[workerslot.ActorID][]catalog.SplitID{}
		if f.Source != nil {
			for _, s := range f.Source.Splits {
				splits[s.Actor] = append(splits[s.Actor], s.ID)
			}
		}
		for _, a := range f.Layout.Actors() {
			part, size := &metadv1.Actor{Id: uint32(a.ID), WorkerId: uint32(a.Worker)}, 0
			for r := range a.VNodes.Ranges() {
				part.Vnodes = append(part.Vnodes, &metadv1.VnodeRange{First: uint32(r.First), Last: uint32(r.Last)})
			}
			for _, id := range splits[a.ID] {
				if size > maxMessage {
					if !yield(part) {
						return
					}
					part, size = &metadv1.Actor{Id: uint32(a.ID)}, 0
				}
				part.Splits, size = append(part.Splits, string(id)), size+len(id)+framing
			}
			if !yield(part) {
				return
			}
		}
	}
}
