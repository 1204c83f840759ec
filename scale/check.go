package scale

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// check refuses counts that no plan may have, whichever planner chose them.
func (g *Group) check() error {
	switch {
	case g.total == 0:
		return catalog.Refuse(catalog.ErrInvalid, "add an actor on another worker in the same plan, or drop the job",
			"%s would be left with no actors", g.name())
	case g.leader.Single && g.total > 1:
		return g.refuseSingle(g.total)
	case g.total > g.decider.VNodes:
		return g.refuseAboveVNodes(int64(g.total))
	}
	for _, f := range g.members {
		had := g.before
		if f != g.leader {
			had = countsOf(f.Layout)
		}
		if err := g.checkGains(f, had); err != nil {
			return err
		}
		if !g.joined {
			break // partners have the same counts
		}
	}
	return nil
}

// checkGains returns the refusal of the worker with the lowest id, if any has one.
func (g *Group) checkGains(f *catalog.Fragment, had workerslot.Counts) (refusal error) {
	var refuser workerslot.WorkerID
	for id, count := range g.counts {
		if count > had[id] && (refusal == nil || id < refuser) {
			if err := g.checkGain(f, g.draft.node(id)); err != nil {
				refusal, refuser = err, id
			}
		}
	}
	return refusal
}

// checkGain refuses new actors of a member on a node that must not get any.
func (g *Group) checkGain(f *catalog.Fragment, n *node) error {
	refuse := func(kind error, hint, reason string) error {
		name := g.draft.catalog.FragmentName(f.ID)
		if f != g.leader && g.joined {
			leader := g.draft.catalog.FragmentName(g.leader.ID)
			name += ", which must run beside its no_shuffle partner " + leader
			hint = "first move " + leader + " off that worker with metad reschedule, or use a hash edge"
		}
		return catalog.Refuse(kind, hint, "worker %s %s, so it cannot take new actors of %s", n.Name, reason, name)
	}
	const uncordon = "choose another worker, or first run: metad worker uncordon "
	switch job, unmet := g.asks.excludedBy(n.Worker), g.asks.unmetBy(n.Worker); {
	case n.Lost:
		return refuse(catalog.ErrForbidden, "choose another worker, or start this one again", "is lost")
	case n.Draining() && !slices.Contains(g.lastHosts, n):
		return refuse(catalog.ErrForbidden, uncordon+n.Name, "is draining")
	case n.Cordoned && !n.Draining():
		return refuse(catalog.ErrForbidden, uncordon+n.Name, "is cordoned")
	case job != nil:
		return refuse(catalog.ErrForbidden, "choose a worker with those labels, or change the placement with: metad job update",
			"does not match "+placement(job))
	case unmet != nil:
		return refuse(catalog.ErrForbidden, "choose another worker, or "+unmet.hint(), fmt.Sprintf(unmet.oneLacks, unmet.job.Name))
	case n.room() < 0:
		return refuse(catalog.ErrNoRoom, "choose another worker, or move other actors off this one",
			fmt.Sprintf("has max_actors %d and would have %d", n.MaxActors, n.actors))
	}
	return nil
}

func (g *Group) refuseSingle(count int) error {
	return catalog.Refuse(catalog.ErrInvalid, "to move it, give -1 on its worker and +1 on another",
		"%s is a single fragment: it has one actor, and cannot have %d", g.name(), count)
}

func (g *Group) refuseAboveVNodes(count int64) error {
	return catalog.Refuse(catalog.ErrInvalid, "each actor needs a vnode, and a job's vnode count is set when it is created",
		"%s cannot have %d actors, since it has only %d vnodes", g.name(), count, g.decider.VNodes)
}

func (g *Group) refuseRoom() error {
	reason, hint := g.obstacle()
	return catalog.Refuse(catalog.ErrNoRoom, hint, "%s needs room for %s more: %s", g.name(), actors(g.need-g.total), reason)
}

// obstacle says why Fill found no worker, and what would help.
func (g *Group) obstacle() (reason, hint string) {
	nodes := g.draft.allNodes()
	lacking, upgrade := g.asks.lacking(nodes)
	switch {
	case slices.ContainsFunc(nodes, g.mayUse):
		reason = "max_actors leaves no room on the workers that it may use"
		if g.cost() > 1 {
			reason += fmt.Sprintf(" (its %d no_shuffle partners need their places side by side)", g.cost())
		}
		if lacking != "" {
			reason += "; " + lacking
		}
		return reason, "start another worker, raise a worker's --max-actors, or scale a job down"
	case lacking != "":
		return lacking, upgrade
	case slices.ContainsFunc(nodes, func(n *node) bool { return n.Schedulable() }):
		return "no schedulable worker matches " + g.asks.placements(),
			"start or uncordon a worker with those labels, or change the placement with: metad job update"
	default:
		return "there is no other worker that is not lost, cordoned or draining",
			"start a worker with: metad compute, or run: metad worker uncordon NAME"
	}
}

func actors(n int) string {
	if n == 1 {
		return "1 actor"
	}
	return fmt.Sprintf("%d actors", n)
}

func abridge(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func refuseFinished(job *catalog.Job) error {
	return catalog.Refuse(catalog.ErrForbidden, "to run it again, drop it and create it anew",
		"job %s has finished, and cannot change", job.Name)
}
