package planning

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/meta/coordinator/internal/reviews"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/scale"
)

// Match finds the creations, updates and drops that would make the cluster match some specs, and
// rehearses them in order on a copy. Its proposal is only for a dry run: each step is then a request of its own.
type Match struct{ Request *metadv1.ApplyJobsRequest }

// Scope implements Intent.
func (i Match) Scope(c *catalog.Catalog) Scope {
	var all Scope
	for _, spec := range i.Request.GetSpecs() {
		s := Update{Spec: spec}.Scope(c)
		all.Jobs, all.Extra = append(all.Jobs, s.Jobs...), all.Extra+s.Extra
	}
	return all
}

// Plan implements Intent.
func (i Match) Plan(c scale.Cluster) (*Proposal, error) {
	if err := i.check(); err != nil {
		return nil, err
	}
	specs, err := inEdgeOrder(c.Catalog, i.Request.GetSpecs())
	if err != nil {
		return nil, err
	}
	r := rehearsal{Cluster: c, request: i.Request, proposal: propose(c, scale.Plan{})}
	r.Catalog, r.proposal.allowStateLoss = c.Catalog.Clone(), i.Request.GetAllowStateLoss()
	for _, spec := range specs {
		if err := r.define(spec); err != nil {
			return nil, errors.Wrapf(err, "job %.200s", spec.GetName())
		}
	}
	if i.Request.GetPrune() {
		return r.proposal, r.prune()
	}
	return r.proposal, nil
}

func (i Match) check() error {
	switch r := i.Request; {
	case len(r.GetSpecs()) == 0:
		return catalog.Refuse(catalog.ErrInvalid, "to drop a job, use: metad job drop", "there is no job to apply")
	case r.GetPrune() && r.GetSet() == "":
		return catalog.Refuse(catalog.ErrInvalid, "give the --set that the jobs were applied with", "pruning needs a set")
	default:
		return checkSet(r.GetSet())
	}
}

func checkSet(name string) error {
	const longest = 256
	if len(name) > longest {
		return catalog.Refuse(catalog.ErrInvalid, "use a shorter one", "the set's name is over %d bytes", longest)
	}
	return nil
}

// inEdgeOrder sorts specs so that each comes after the jobs that it will read, and before those that
// it only reads now, which may be about to lose the fragment. Otherwise it keeps their order.
func inEdgeOrder(c *catalog.Catalog, specs []*metadv1.JobSpec) ([]*metadv1.JobSpec, error) {
	byName, follows := map[string]*metadv1.JobSpec{}, map[string][]string{}
	for _, spec := range specs {
		name := spec.GetName()
		if byName[name] != nil {
			return nil, catalog.Refuse(catalog.ErrInvalid, "keep one of the two", "job %.200s is given twice", name)
		}
		byName[name] = spec
		reads := upstreams(spec)
		follows[name] = append(follows[name], reads...)
		if old := c.JobNamed(name); old != nil {
			for _, e := range old.Edges {
				if from := c.JobOf(e.From); from != old && !slices.Contains(reads, from.Name) {
					follows[from.Name] = append(follows[from.Name], name)
				}
			}
		}
	}
	// A cycle is cut anywhere, and the rehearsal then refuses the job that comes too early.
	var ordered []*metadv1.JobSpec
	var visit func(name string)
	visit = func(name string) {
		if spec := byName[name]; spec != nil {
			delete(byName, name)
			for _, earlier := range follows[name] {
				visit(earlier)
			}
			ordered = append(ordered, spec)
		}
	}
	for _, spec := range specs {
		visit(spec.GetName())
	}
	return ordered, nil
}

// upstreams returns the names of the other jobs that a spec reads.
func upstreams(spec *metadv1.JobSpec) (names []string) {
	for _, e := range spec.GetEdges() {
		if name, _, outside := strings.Cut(e.GetFrom(), "/"); outside {
			names = append(names, name)
		}
	}
	return names
}

// A rehearsal is a copy of the cluster, as it would be after the steps so far.
type rehearsal struct {
	scale.Cluster
	request  *metadv1.ApplyJobsRequest
	proposal *Proposal
	// placed counts the actors of all its plans, since it holds them all in memory.
	placed int
}

func (r *rehearsal) add(name string, action metadv1.JobAction, lines ...string) {
	o := r.proposal.Outcome
	o.Differences = append(o.Differences, &metadv1.JobDifference{Name: name, Action: action, Lines: lines})
}

// define rehearses the creation or the update of one job.
func (r *rehearsal) define(spec *metadv1.JobSpec) error {
	old := r.Catalog.JobNamed(spec.GetName())
	if old == nil {
		p, err := Create{Spec: spec}.Plan(r.Cluster)
		if err != nil {
			return err
		}
		r.add(spec.GetName(), metadv1.JobAction_JOB_ACTION_CREATE)
		// Workers are asked about it as about an update from no fragments, so that they check its operators too.
		blank := *p.Plan.Jobs[len(p.Plan.Jobs)-1]
		blank.Fragments, blank.Edges = nil, nil
		r.Catalog.PutJob(&blank)
		p.questions = reviews.Questions(r.Catalog, p.Plan)
		return r.take(p)
	}
	if old.State == catalog.Finished && r.definesAlike(old, spec) {
		r.add(old.Name, metadv1.JobAction_JOB_ACTION_NONE)
		return nil
	}
	p, err := Update{Spec: spec, AllowStateLoss: r.request.GetAllowStateLoss()}.Plan(r.Cluster)
	if err != nil {
		return err
	}
	if p.Empty() {
		r.add(old.Name, metadv1.JobAction_JOB_ACTION_NONE)
		return nil
	}
	before := wire.EncodeSpec(r.Catalog, old)
	err = r.take(p)
	r.add(old.Name, metadv1.JobAction_JOB_ACTION_UPDATE, outcome.Difference(before, wire.EncodeSpec(r.Catalog, r.Catalog.Job(old.ID)))...)
	return err
}

// definesAlike reports whether a spec has a job's graph. Nothing else matters once the job has finished.
func (r *rehearsal) definesAlike(j *catalog.Job, spec *metadv1.JobSpec) bool {
	decoded, err := wire.DecodeSpec(spec)
	if err != nil {
		return false
	}
	inherit(&decoded, spec, j)
	rebuilt, _, err := r.Catalog.Rebuild(decoded, r.Next)
	return err == nil && scale.SameGraph(j, rebuilt)
}

// take makes one step's plan part of the copy, and of the whole proposal.
func (r *rehearsal) take(step *Proposal) error {
	for _, j := range step.Plan.Jobs {
		r.Catalog.PutJob(j)
	}
	whole := r.proposal
	r.Next, whole.Plan.Jobs = step.Plan.Next, append(whole.Plan.Jobs, step.Plan.Jobs...)
	whole.questions, whole.Outcome.Notes = append(whole.questions, step.questions...), append(whole.Outcome.Notes, step.Plan.Notes...)
	for _, change := range step.Plan.Changes {
		r.placed += len(change.After.Layout.Actors())
	}
	if r.placed > catalog.MaxJobActors {
		return catalog.Refuse(catalog.ErrInvalid, "apply fewer jobs at a time", "with it, the request would place over %d actors", catalog.MaxJobActors)
	}
	return nil
}

// prune rehearses dropping the jobs of the set that the request lacks, each before the jobs that it reads.
func (r *rehearsal) prune() error {
	given := map[string]bool{}
	for _, spec := range r.request.GetSpecs() {
		given[spec.GetName()] = true
	}
	extra := func(j *catalog.Job) bool { return j.Set == r.request.GetSet() && !given[j.Name] }
	var drop func(j *catalog.Job) error
	drop = func(j *catalog.Job) error {
		for readers := r.Catalog.Readers(j); len(readers) > 0; readers = r.Catalog.Readers(j) {
			if reader := r.Catalog.Job(readers[0]); !extra(reader) {
				return catalog.Refuse(catalog.ErrForbidden, "keep its file, or first drop "+reader.Name,
					"job %s cannot be pruned, since job %s reads it", j.Name, reader.Name)
			} else if err := drop(reader); err != nil {
				return err
			}
		}
		r.Catalog.DeleteJob(j.ID)
		r.add(j.Name, metadv1.JobAction_JOB_ACTION_DROP)
		return nil
	}
	for _, j := range slices.Collect(r.Catalog.Jobs()) {
		if extra(j) && r.Catalog.Job(j.ID) != nil {
			if err := drop(j); err != nil {
				return err
			}
		}
	}
	return nil
}
