package planning

import (
	"cmp"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/vnode"
)

// An Intent is what a task wants, apart from any state of the cluster.
type Intent interface {
	// Scope guesses what the plan will touch. It runs within a step, so it must be quick. It leaves
	// out what it cannot resolve, for Plan to refuse.
	Scope(*catalog.Catalog) Scope
	// Plan may run on any goroutine, and must change nothing.
	Plan(scale.Cluster) (*Proposal, error)
}

// A Scope says whose turn a task must wait for before it is planned, and how large its plan may be.
type Scope struct {
	Jobs []catalog.JobID
	// Extra is the size of what it plans besides those jobs.
	Extra int
	// All says that it may change any job, though it waits for none.
	All bool
}

func (s Scope) size(c *catalog.Catalog) int {
	size, seen := s.Extra, map[catalog.JobID]bool{}
	for _, id := range s.Jobs {
		if !seen[id] {
			size, seen[id] = size+sizeOf(c.Job(id)), true
		}
	}
	return size
}

// wholeCluster is the scope of a plan that may change any job.
func wholeCluster(c *catalog.Catalog) Scope {
	s := Scope{All: true}
	for j := range c.Jobs() {
		s.Extra += sizeOf(j)
	}
	return s
}

// sizeOf bounds the work of planning a job. No fragment has more actors than vnodes.
func sizeOf(j *catalog.Job) int {
	size := len(j.Fragments)*j.VNodes + len(j.Edges)
	for _, f := range j.Fragments {
		if f.Source != nil {
			size += len(f.Source.Splits)
		}
	}
	return size
}

// specScope returns the jobs that a spec reads, and the size of its own fragments.
func specScope(c *catalog.Catalog, spec *metadv1.JobSpec) Scope {
	vnodes := vnode.DefaultCount
	if spec.GetVnodes() != 0 {
		vnodes = int(min(spec.GetVnodes(), vnode.MaxCount))
	}
	s := Scope{Extra: len(spec.GetFragments()) * vnodes}
	for _, e := range spec.GetEdges() {
		if name, _, outside := strings.Cut(e.GetFrom(), "/"); outside {
			if j, err := c.FindJob(name); err == nil {
				s.Jobs = append(s.Jobs, j.ID)
			}
		}
	}
	return s
}

// Create places a new job.
type Create struct {
	Spec *metadv1.JobSpec
	// Set marks the job, so that an apply of that set may prune it.
	Set string
}

// Scope implements Intent.
func (i Create) Scope(c *catalog.Catalog) Scope { return specScope(c, i.Spec) }

// Plan implements Intent.
func (i Create) Plan(c scale.Cluster) (*Proposal, error) {
	spec, err := wire.DecodeSpec(i.Spec)
	if err := cmp.Or(err, checkSet(i.Set)); err != nil {
		return nil, err
	}
	plan, err := scale.Create(c, spec)
	if err != nil {
		return nil, err
	}
	job := plan.Jobs[len(plan.Jobs)-1]
	job.Run, job.Set = 1, i.Set
	return propose(c, plan), nil
}

// Update changes the definition of the job that has the spec's name.
type Update struct {
	Spec           *metadv1.JobSpec
	AllowStateLoss bool
}

// Scope implements Intent.
func (i Update) Scope(c *catalog.Catalog) Scope {
	s := specScope(c, i.Spec)
	if j, err := c.FindJob(i.Spec.GetName()); err == nil {
		s.Jobs = append(s.Jobs, j.ID)
	}
	return s
}

// Plan implements Intent.
func (i Update) Plan(c scale.Cluster) (*Proposal, error) {
	spec, err := wire.DecodeSpec(i.Spec)
	if err != nil {
		return nil, err
	}
	inherit(&spec, i.Spec, c.Catalog.JobNamed(spec.Name))
	plan, restart, err := scale.Update(c, spec, i.AllowStateLoss)
	if err != nil {
		return nil, err
	}
	p := propose(c, plan).forReview()
	p.Restart, p.Check, p.allowStateLoss = restart, true, i.AllowStateLoss
	return p, nil
}

// inherit gives a spec the settings that are fixed for a job's state, where the file leaves them out.
func inherit(spec *catalog.Spec, file *metadv1.JobSpec, from *catalog.Job) {
	if from != nil && file.Vnodes == nil {
		spec.VNodes = from.VNodes
	}
	if from != nil && file.GetHash() == metadv1.Hash_HASH_UNSPECIFIED {
		spec.Hash = from.Hash
	}
}

// SetPolicy gives a job, or with a fragment's name that one's group, a policy.
type SetPolicy struct {
	Job      catalog.JobID
	Fragment string
	Policy   catalog.Policy
}

// Scope implements Intent.
func (i SetPolicy) Scope(c *catalog.Catalog) Scope { return Scope{Jobs: c.Dataflow(i.Job)} }

// Plan implements Intent.
func (i SetPolicy) Plan(c scale.Cluster) (*Proposal, error) {
	var only catalog.FragmentID
	if i.Fragment != "" {
		f, err := c.Catalog.FindFragment(c.Catalog.Job(i.Job).Name + "/" + i.Fragment)
		if err != nil {
			return nil, err
		}
		only = f.ID
	}
	plan, err := scale.SetPolicy(c, i.Job, only, i.Policy)
	if err != nil {
		return nil, err
	}
	return propose(c, plan).forReview(), nil
}

// Settle moves a job off draining workers. With Follow, its adaptive groups also follow the cluster.
type Settle struct {
	Job    catalog.JobID
	Follow bool
}

// Scope implements Intent.
func (i Settle) Scope(*catalog.Catalog) Scope { return Scope{Jobs: []catalog.JobID{i.Job}} }

// Plan implements Intent.
func (i Settle) Plan(c scale.Cluster) (*Proposal, error) {
	plan, blocked := scale.Settle(c, i.Job, i.Follow)
	p := propose(c, plan)
	p.Blocked = blocked
	return p, nil
}
