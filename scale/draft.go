package scale

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// A Draft is a plan in the making. Until [Draft.Plan] it deals only in counts of actors, so a
// planner may change its mind at no cost in vnodes. It is exported for package recovery.
type Draft struct {
	cluster Cluster
	// catalog is the cluster's, or a clone of it with a job that is being created or updated.
	catalog *catalog.Catalog
	next    catalog.IDs
	edited  map[catalog.JobID]*catalog.Job
	notes   []string
	// balances describes the moves among actors that stay.
	balances []Balance
	// evenCounts gives groups that are balanced by load equal counts of vnodes, like the rest.
	evenCounts bool
	// restarts says that the jobs will start from their committed epochs.
	restarts bool
	// loadsOrigins says whether a job will start from a savepoint. A rollback and a clone set it, since
	// their jobs get their origins only after the plan.
	loadsOrigins map[catalog.JobID]bool

	groups      []*Group
	groupOf     map[catalog.FragmentID]*Group
	nodes       map[workerslot.WorkerID]*node
	zones       map[string]*zone
	all         []*node
	byPlacement map[string]*candidates
}

// NewDraft returns a draft that changes nothing yet.
func NewDraft(c Cluster) *Draft {
	return &Draft{
		cluster:      c,
		catalog:      c.Catalog,
		next:         c.Next,
		edited:       map[catalog.JobID]*catalog.Job{},
		loadsOrigins: map[catalog.JobID]bool{},
		groupOf:      map[catalog.FragmentID]*Group{},
		nodes:        map[workerslot.WorkerID]*node{},
		zones:        map[string]*zone{},
		byPlacement:  map[string]*candidates{},
	}
}

// Groups returns the groups whose policies these jobs decide. Finished and unknown jobs have none.
func (d *Draft) Groups(jobs ...catalog.JobID) []*Group {
	var groups []*Group
	for _, id := range slices.Compact(slices.Sorted(slices.Values(jobs))) {
		job := d.catalog.Job(id)
		if job == nil || job.State == catalog.Finished {
			continue
		}
		for _, g := range d.catalog.Groups(job) {
			if d.catalog.JobOf(g.Roots[0]) == job {
				groups = append(groups, d.open(g))
			}
		}
	}
	return groups
}

// groupsIn returns the groups with a member in the job, whoever decides for them.
func (d *Draft) groupsIn(job *catalog.Job) []*Group {
	var groups []*Group
	for _, g := range d.catalog.Groups(job) {
		groups = append(groups, d.open(g))
	}
	return groups
}

func (d *Draft) group(id catalog.FragmentID) *Group {
	if g := d.groupOf[id]; g != nil {
		return g
	}
	return d.open(d.catalog.Group(id))
}

// job returns a job as the draft has it so far.
func (d *Draft) job(id catalog.JobID) *catalog.Job {
	return cmp.Or(d.edited[id], d.catalog.Job(id))
}

func (d *Draft) fragment(id catalog.FragmentID) *catalog.Fragment {
	return d.job(d.catalog.JobOf(id).ID).Fragment(id)
}

func (d *Draft) put(f *catalog.Fragment) {
	id := d.catalog.JobOf(f.ID).ID
	d.edited[id] = d.job(id).With(f)
}

func (d *Draft) notef(format string, args ...any) {
	d.notes = append(d.notes, fmt.Sprintf(format, args...))
}

// Plan checks the groups' counts, and derives the layouts and the splits' actors from them.
func (d *Draft) Plan() (Plan, error) {
	capped, err := d.layOut()
	if err != nil {
		return Plan{}, err
	}
	return d.collect(capped), nil
}

// layOut is the first half of Plan. It reports whether some group is capped.
func (d *Draft) layOut() (capped bool, err error) {
	if err := d.checkSize(); err != nil {
		return false, err
	}
	for _, g := range d.groups {
		if capped = capped || g.capped; !g.changed() {
			continue
		}
		if err := g.check(); err != nil {
			return false, err
		}
		if err := newLayouter(g).layOut(); err != nil {
			return false, err
		}
		if g.capped {
			d.notef("this plan gives %s only %s, since max_actors leaves no room for more", g.name(), actors(g.total))
		}
	}
	return capped, nil
}

// collect is the second half of Plan.
func (d *Draft) collect(capped bool) Plan {
	plan := Plan{Next: d.next, Notes: d.notes, Capped: capped, Balances: d.balances}
	for _, id := range slices.Sorted(maps.Keys(d.edited)) {
		job := d.edited[id]
		plan.Jobs = append(plan.Jobs, job)
		was := d.cluster.Catalog.Job(id)
		for _, after := range job.Fragments {
			before := d.cluster.Catalog.Fragment(after.ID)
			if was != nil && was.State == catalog.Finished {
				before = nil // Its actors are gone, so all the new ones need room.
			}
			if before == nil || before.Layout != after.Layout || before.Source != after.Source {
				plan.Changes = append(plan.Changes, Change{Name: job.Name + "/" + after.Name, Before: before, After: after})
			}
		}
	}
	slices.SortFunc(plan.Changes, func(a, b Change) int { return cmp.Compare(a.After.ID, b.After.ID) })
	return plan
}
