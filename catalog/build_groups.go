package catalog

import (
	"cmp"
	"fmt"
	"slices"
)

// A draftGroup is a group as it would be with the job that is being built.
type draftGroup struct {
	policy  Policy
	decider *Job
	own     []*Fragment
	foreign []FragmentID
}

// settleGroups infers which fragments are single, and checks that each group has one parallelism.
func (b *builder) settleGroups() error {
	simpleInput := map[FragmentID]bool{}
	for _, e := range b.job.Edges {
		simpleInput[e.To] = simpleInput[e.To] || e.Type == Simple
	}
	groups := b.groups()
	for _, g := range groups {
		if err := b.distribute(g, simpleInput); err != nil {
			return err
		}
		if g.own[0].Single {
			continue
		}
		if err := cmp.Or(b.checkPolicies(g), b.checkMerge(g)); err != nil {
			return err
		}
	}
	return b.checkJobPolicy(groups)
}

func (b *builder) groups() []draftGroup {
	draft := b.catalog.draft()
	draft.PutJob(b.job)
	var groups []draftGroup
	for _, group := range draft.Groups(b.job) {
		g := draftGroup{policy: cmp.Or(group.Policy, b.old.Policy, Adaptive), decider: draft.JobOf(group.Roots[0])}
		for _, id := range group.Members {
			if f := b.job.Fragment(id); f != nil {
				g.own = append(g.own, f)
			} else {
				g.foreign = append(g.foreign, id)
			}
		}
		groups = append(groups, g)
	}
	return groups
}

// distribute makes the group single if any member must be. Other jobs' members cannot change.
func (b *builder) distribute(g draftGroup, simpleInput map[FragmentID]bool) error {
	var single, hashed string // a reason for each
	for _, f := range g.own {
		spec := b.specs[f.ID]
		switch {
		case spec.Distribution == Single:
			single = cmp.Or(single, f.Name+" has distribution single")
		case simpleInput[f.ID]:
			single = cmp.Or(single, f.Name+" has a simple input")
		}
		switch {
		case spec.Distribution == Hashed:
			hashed = cmp.Or(hashed, f.Name+" has distribution hash")
		case spec.Policy > 1:
			hashed = cmp.Or(hashed, fmt.Sprintf("%s has parallelism %s", f.Name, spec.Policy))
		}
	}
	kind := ErrInvalid
	for _, id := range g.foreign {
		switch isSingle := b.catalog.Fragment(id).Single; {
		case isSingle && single == "":
			kind, single = ErrForbidden, b.catalog.FragmentName(id)+" is single"
		case !isSingle && hashed == "":
			kind, hashed = ErrForbidden, b.catalog.FragmentName(id)+" has distribution hash"
		}
	}
	if single != "" && hashed != "" {
		return Refuse(kind, "a single fragment has one actor, and so have its no_shuffle partners: remove one of the two, or use another type of edge",
			"a group cannot be both single and not: fragment %s, but fragment %s", single, hashed)
	}
	for _, f := range g.own {
		f.Single = single != ""
	}
	return nil
}

// checkPolicies refuses a fragment's parallelism that would not hold. One that the fragment
// already had may stay, so that scaling one job does not outdate the files of those that follow it.
func (b *builder) checkPolicies(g draftGroup) error {
	var first *Fragment
	for _, f := range g.own {
		if f.Policy == Unset {
			continue
		}
		if first = cmp.Or(first, f); f.Policy != first.Policy {
			return Refuse(ErrInvalid, "no_shuffle partners have the same number of actors: set parallelism on one of them",
				"fragment %s has parallelism %s, but its no_shuffle partner %s has %s", f.Name, f.Policy, first.Name, first.Policy)
		}
		if old := b.old.Fragment(f.ID); f.Policy != g.policy && (old == nil || old.Policy != f.Policy) {
			return g.overrules("fragment "+f.Name, f.Policy)
		}
	}
	return nil
}

// checkMerge refuses to put another job's group, whose parallelism is fixed, under a different one.
func (b *builder) checkMerge(g draftGroup) error {
	checked := map[FragmentID]bool{}
	for _, id := range g.foreign {
		if checked[id] {
			continue
		}
		before := b.catalog.Group(id)
		for _, id := range before.Members {
			checked[id] = true
		}
		root := before.Roots[0]
		if was := b.catalog.JobOf(root); was != b.old && was != g.decider && before.Policy > 0 && before.Policy != g.policy {
			return g.overrules("fragment "+b.catalog.FragmentName(root), before.Policy)
		}
	}
	return nil
}

// checkJobPolicy refuses a new fixed parallelism for a job that has no group to apply it to,
// because other jobs decide otherwise.
func (b *builder) checkJobPolicy(groups []draftGroup) error {
	policy := b.job.Policy
	groups = slices.DeleteFunc(groups, func(g draftGroup) bool { return g.own[0].Single })
	applies := func(g draftGroup) bool { return g.decider == b.job || g.policy == policy }
	if policy <= 0 || policy == b.old.Policy || len(groups) == 0 || slices.ContainsFunc(groups, applies) {
		return nil
	}
	return groups[0].overrules("job "+b.job.Name, policy)
}

func (g draftGroup) overrules(who string, policy Policy) error {
	return Refuse(ErrForbidden, "leave the parallelism out, use a hash edge, or first run: metad job scale "+g.decider.Name,
		"%s has parallelism %s, but job %s decides for the no_shuffle group, and has %s", who, policy, g.decider.Name, g.policy)
}
