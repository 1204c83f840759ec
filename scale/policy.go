package scale

import (
	"cmp"
	"slices"

	"github.com/metad/metad/catalog"
)

// SetPolicy gives a fragment's group a policy and the actors that it asks for, past the cluster's
// slots if need be. With fragment zero it does so for the whole job, and clears its fragments' own
// policies. For a fragment, Unset returns to the job's policy. A group that another job decides for
// must already have the policy.
func SetPolicy(c Cluster, job catalog.JobID, fragment catalog.FragmentID, policy catalog.Policy) (Plan, error) {
	j := c.Catalog.Job(job)
	if err := checkPolicy(j, job, fragment, policy); err != nil {
		return Plan{}, err
	}
	d := NewDraft(c)
	all := d.groupsIn(j)
	groups, override := all, catalog.Unset
	if fragment != 0 {
		groups, override = []*Group{d.group(fragment)}, policy
		if groups[0].leader.Single && policy > 1 {
			return Plan{}, groups[0].refuseSingle(int(policy))
		}
	} else if j.Policy != policy {
		changed := *j
		changed.Policy = policy
		d.edited[job] = &changed
	}
	for _, g := range groups {
		if err := g.setPolicy(j, override, cmp.Or(policy, j.Policy)); err != nil {
			return Plan{}, err
		}
	}
	if err := Fill(slices.DeleteFunc(all, func(g *Group) bool { return g.decider != j })); err != nil {
		return Plan{}, err
	}
	return d.Plan()
}

func checkPolicy(j *catalog.Job, job catalog.JobID, fragment catalog.FragmentID, policy catalog.Policy) error {
	switch {
	case j == nil:
		return catalog.Refuse(catalog.ErrNotFound, "see the jobs with: metad job list", "there is no job %d", job)
	case j.State == catalog.Finished:
		return refuseFinished(j)
	case fragment != 0 && j.Fragment(fragment) == nil:
		return catalog.Refuse(catalog.ErrNotFound, "see its fragments with: metad job show "+j.Name,
			"job %s has no fragment %d", j.Name, fragment)
	case policy == catalog.Custom || policy < catalog.ByLoad || policy == catalog.Unset && fragment == 0:
		return catalog.Refuse(catalog.ErrInvalid, "a group becomes custom by: metad reschedule",
			"parallelism must be adaptive or a number of actors")
	case int(policy) > j.VNodes:
		return catalog.Refuse(catalog.ErrInvalid, "each actor needs a vnode, and a job's vnode count is set when it is created",
			"job %s cannot have parallelism %d, since it has only %d vnodes", j.Name, int(policy), j.VNodes)
	}
	return nil
}

// setPolicy stores an override at the request of one of the group's jobs, and aims for the policy that results.
func (g *Group) setPolicy(asker *catalog.Job, override, policy catalog.Policy) error {
	before := g.policy
	if g.decider != asker {
		if g.leader.Single || before == policy {
			return nil
		}
		return catalog.Refuse(catalog.ErrForbidden,
			"run metad job scale on job "+g.decider.Name+", or scale this job's other fragments with --fragment",
			"job %s follows %s by no_shuffle, so job %s decides that group's parallelism, which is %s",
			asker.Name, g.name(), g.decider.Name, before)
	}
	g.override(override)
	if g.leader.Single || g.policy == before && int(before) == g.total {
		return nil
	}
	return g.obey()
}
