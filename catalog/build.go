package catalog

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/errors"
)

// Build checks a spec against the catalog, which it only reads. It returns a running job whose
// layouts are nil, for a planner to fill, and the ids that are free after it.
func (c *Catalog) Build(spec Spec, next IDs) (*Job, IDs, error) {
	if err := spec.validate(); err != nil {
		return nil, next, err
	}
	switch {
	case c.JobNamed(spec.Name) != nil:
		return nil, next, Refuse(ErrExists, "choose another name, or change the job with: metad job update",
			"there is already a job %s", spec.Name)
	case next.Job == 0 || c.Job(next.Job) != nil:
		return nil, next, errors.AssertionFailedf("job id %d is not free", next.Job)
	case next.Job == math.MaxUint32:
		return nil, next, exhausted("job")
	}
	b := builder{catalog: c, spec: spec, old: &Job{ID: next.Job, Name: spec.Name}, next: next}
	b.next.Job++
	if err := b.build(); err != nil {
		return nil, next, err
	}
	b.job.Policy = cmp.Or(b.job.Policy, Adaptive)
	return b.job, b.next, nil
}

// Rebuild is Build for the job that has the spec's name, and keeps all that a spec does not say.
// A fragment with a name that the job has keeps its id, first epoch, layout and splits, even if its
// distribution changes. Policies are as the spec has them, so the job's may be Unset.
func (c *Catalog) Rebuild(spec Spec, next IDs) (*Job, IDs, error) {
	if err := spec.validate(); err != nil {
		return nil, next, err
	}
	old, err := c.FindJob(spec.Name)
	if err != nil {
		return nil, next, err
	}
	if spec.VNodes != old.VNodes {
		return nil, next, Refuse(ErrForbidden, "state is kept by vnode: keep the count, or create another job",
			"vnodes: job %s has %d, and cannot change to %d", old.Name, old.VNodes, spec.VNodes)
	}
	if spec.Hash != old.Hash {
		return nil, next, Refuse(ErrForbidden, "state is kept by vnode: keep the hash, or create another job",
			"hash: job %s has %s, and cannot change to %s", old.Name, old.Hash, spec.Hash)
	}
	b := builder{catalog: c, spec: spec, old: old, next: next}
	if err := b.build(); err != nil {
		return nil, next, err
	}
	return b.job, b.next, nil
}

// A builder turns a valid spec into the next version of a job. A new job's old version is empty.
type builder struct {
	catalog  *Catalog
	spec     Spec
	old, job *Job
	next     IDs
	named    map[string]*Fragment
	specs    map[FragmentID]FragmentSpec
}

func (b *builder) build() error {
	job := *b.old
	job.Settings, job.Fragments, job.Edges = b.spec.Settings, nil, nil
	job.Placement = maps.Clone(job.Placement)
	b.job, b.named, b.specs = &job, map[string]*Fragment{}, map[FragmentID]FragmentSpec{}
	for _, step := range []func() error{b.addFragments, b.checkRemovals, b.addEdges, b.checkCycles, b.settleGroups} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addFragments() error {
	for _, spec := range b.spec.Fragments {
		f := &Fragment{Name: spec.Name, Operator: spec.Operator, Config: spec.Config, Policy: spec.Policy}
		switch old := b.old.FragmentNamed(spec.Name); {
		case old != nil:
			f.ID, f.FirstEpoch, f.Origin, f.Layout, f.Source = old.ID, old.FirstEpoch, old.Origin, old.Layout, old.Source
		case b.next.Fragment == 0 || b.catalog.JobOf(b.next.Fragment) != nil:
			return errors.AssertionFailedf("fragment id %d is not free", b.next.Fragment)
		case b.next.Fragment == math.MaxUint32:
			return exhausted("fragment")
		default:
			f.ID = b.next.Fragment
			b.next.Fragment++
		}
		if !spec.Source {
			f.Source = nil
		} else if f.Source == nil {
			f.Source = &Source{}
		}
		b.job.Fragments = append(b.job.Fragments, f)
		b.named[f.Name], b.specs[f.ID] = f, spec
	}
	return nil
}

func exhausted(kind string) error {
	return Refuse(ErrNoRoom, "ids are never used twice: create the job in another cluster", "the cluster has no %s ids left", kind)
}

func (b *builder) checkRemovals() error {
	for _, f := range b.old.Fragments {
		if readers, _ := b.catalog.readers.Get(f.ID); len(readers) > 0 && b.named[f.Name] == nil {
			reader := b.catalog.Job(readers[0]).Name
			return Refuse(ErrForbidden, "keep the fragment, or first update or drop "+reader,
				"fragments: %s cannot be removed, since job %s reads it", f.Name, reader)
		}
	}
	return nil
}

func (b *builder) checkCycles() error {
	if cycle := b.job.cycle(); cycle != nil {
		return Refuse(ErrInvalid, "remove one of these edges", "edges form a cycle: %s",
			path(cycle, func(id FragmentID) string { return b.job.Fragment(id).Name }))
	}
	// A cycle of fragments that leaves the job is also a cycle of jobs.
	cycle := findCycle([]JobID{b.job.ID}, func(id JobID) []JobID {
		if id == b.job.ID {
			return b.catalog.upstreams(b.job)
		}
		return b.catalog.upstreams(b.catalog.Job(id))
	})
	if cycle != nil {
		slices.Reverse(cycle)
		return Refuse(ErrForbidden, "jobs that read each other could never be dropped: remove an edge between them",
			"edges form a cycle of jobs: %s", path(cycle, b.catalog.jobName))
	}
	return nil
}
