package catalog

import (
	"slices"
	"time"

	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// State is what a job should be doing. Whether a running one is recovering is not stored.
type State int

// The states of a job.
const (
	Running State = iota
	Suspended
	Finished
)

// A Job is a DAG of fragments.
type Job struct {
	ID   JobID
	Name string
	Settings
	// Fragments are in the order that the job's author gave.
	Fragments []*Fragment
	// Edges are those that end in this job, wherever they start.
	Edges []Edge
	// Set names the jobs that were applied together with this one when it was created, or is empty.
	Set string

	State State
	// Revision is that of the job's last change.
	Revision  Revision
	Run       Run
	Restarts  int
	LastError string
	// LastErrorAt is zero if it is not known.
	LastErrorAt time.Time
	// Rewound says that the job was suspended because the store had gone back in time. Its layouts
	// may not be those that its workers last ran, until it is resumed.
	Rewound bool
	// Keep lists, oldest first, the epochs whose state backups need. See Catalog.Pin and Catalog.Kept.
	Keep []Epoch

	Committed   Epoch
	CommittedAt time.Time
}

// Settings are what a job's author chooses besides its graph.
type Settings struct {
	Policy    Policy
	VNodes    int
	Hash      vnode.Hash
	Placement Labels
	// MaxConcurrent is how many sources are fed at a time. Zero feeds all at once.
	MaxConcurrent int
	SplitBatch    int
	// CheckpointInterval is zero for the daemon's.
	CheckpointInterval time.Duration
	Balance            Balance
	Autoscale          Autoscale
}

// A Fragment is one stage of a job.
type Fragment struct {
	ID   FragmentID
	Name string
	// Operator and Config are opaque.
	Operator, Config string
	// Single is true of all the members of a group, or of none.
	Single bool
	// Policy is unset unless the fragment overrides its job's; see Group.Policy.
	Policy Policy
	// FirstEpoch is the committed epoch at which the fragment began, or was last rolled back.
	FirstEpoch Epoch
	// Origin is its state as of FirstEpoch: none, unless it comes from a savepoint.
	Origin Origin

	Layout *workerslot.Layout
	// Source is nil unless the fragment reads splits.
	Source *Source
}

// EdgeType says how records travel along an edge.
type EdgeType int

// The types of edge.
const (
	Hash EdgeType = iota
	Broadcast
	Simple
	NoShuffle
)

// An Edge carries records from one fragment to another.
type Edge struct {
	From, To FragmentID
	Type     EdgeType
}

// Fragment returns the job's fragment with this id, or nil.
func (j *Job) Fragment(id FragmentID) *Fragment {
	// Ids are consecutive until an update changes the fragments.
	if len(j.Fragments) > 0 {
		if i := uint(id - j.Fragments[0].ID); i < uint(len(j.Fragments)) && j.Fragments[i].ID == id {
			return j.Fragments[i]
		}
	}
	for _, f := range j.Fragments {
		if f.ID == id {
			return f
		}
	}
	return nil
}

// FragmentNamed returns the job's fragment with this name, or nil.
func (j *Job) FragmentNamed(name string) *Fragment {
	for _, f := range j.Fragments {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// With returns a copy of the job in which these fragments replace those with the same ids.
func (j *Job) With(fragments ...*Fragment) *Job {
	next := *j
	next.Fragments = slices.Clone(j.Fragments)
	for _, f := range fragments {
		next.Fragments[slices.Index(next.Fragments, next.Fragment(f.ID))] = f
	}
	return &next
}

// Hosts returns the workers that have an actor of the job, in id order.
func (j *Job) Hosts() []workerslot.WorkerID {
	var hosts []workerslot.WorkerID
	for _, f := range j.Fragments {
		if f.Layout == nil { // not placed yet
			continue
		}
		hosts = slices.Grow(hosts, len(f.Layout.Actors()))
		for _, a := range f.Layout.Actors() {
			hosts = append(hosts, a.Worker)
		}
	}
	slices.Sort(hosts)
	return slices.Clone(slices.Compact(hosts)) // callers keep it, and it may have shrunk a lot
}
