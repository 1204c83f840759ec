package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/recovery"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

// A rest is a wait for the cluster to come to rest, and how far things had come when it began.
type rest struct {
	*world
	began   time.Time
	offsets splitLedger
}

// converge runs until nothing is left to do but checkpoints. To take longer than the limit is a violation.
func (w *world) converge(limit time.Duration) {
	r := rest{world: w, began: dawn.Add(w.now), offsets: maps.Clone(w.audit.splitLedger)}
	for deadline := w.now + limit; !w.audit.halted(); {
		w.run(w.config.WorkerTimeout / 4)
		if unrest := r.unrest(); unrest == "" {
			if difference := w.store.differenceFrom(w.leader.view.Catalog); difference != "" {
				w.audit.failf(storedForm, "the leader's view is not what is stored: %s", difference)
			}
			return
		} else if w.now >= deadline+time.Duration(1<<w.reached["event: auto_scale_paused"]-1)*recovery.ShortestAvoidance {
			w.audit.failf(converges, "after %v, %s", limit, unrest)
			return
		}
	}
}

// unrest returns something that is yet to be done, or "".
func (r rest) unrest() string {
	if r.leader.ended || r.leader.view == nil || r.leader.view.Catalog != r.store.catalog {
		return "the leader is not up to date"
	}
	c := r.store.catalog
	if i := slices.IndexFunc(r.calls, func(c *call) bool { return !c.done }); i >= 0 {
		return fmt.Sprintf("call %s is not answered", r.calls[i].id)
	}
	if len(c.Tombstones()) > 0 {
		return "the state of a dropped fragment is not deleted"
	}
	if needless := r.needlessState(c); needless != "" {
		return needless
	}
	for j := range c.Jobs() {
		if unrest := r.jobUnrest(c, j); unrest != "" {
			return "job " + j.Name + " " + unrest
		}
	}
	for _, p := range r.processes {
		if unrest := r.processUnrest(c, p); unrest != "" {
			return "worker " + p.name + " " + unrest
		}
	}
	for w := range c.Workers() {
		if unrest := r.workerUnrest(c, w); unrest != "" {
			return "worker " + w.Name + " " + unrest
		}
	}
	for j := range c.Jobs() {
		if r.unsettled(c, j) {
			return "job " + j.Name + " has actors to move"
		}
	}
	return ""
}

// planOn returns a cluster for the checkers' own plans. It asks the processes what the catalog does not store.
func (w *world) planOn(c *catalog.Catalog) scale.Cluster {
	lacksOrigin := map[workerslot.WorkerID]bool{}
	for worker := range c.Workers() {
		if p := w.process(worker.Name); p != nil && !slices.Contains(p.spec.Capabilities, metadv1.CapabilityOrigin) {
			lacksOrigin[worker.ID] = true
		}
	}
	return scale.Cluster{Catalog: c.Clone(), Next: c.Header().Reserved, LacksOrigin: lacksOrigin}
}

func (r rest) jobUnrest(c *catalog.Catalog, j *catalog.Job) string {
	status := r.status(j.ID)
	switch {
	case j.State != catalog.Running && (status.Recovering || status.Error != ""):
		return "is stopped, yet shows trouble"
	case j.State != catalog.Running:
		return ""
	case status.Recovering:
		if _, err := recovery.Plan(r.planOn(c), c.Dataflow(j.ID)); err == nil || status.Error == "" {
			return "is recovering: " + status.Error
		}
		return "" // there is no room for it, and it says so
	case status.Error != "" || status.Creating != nil || len(status.Holdups) > 0:
		return fmt.Sprintf("is in trouble: %+v", status)
	case !j.CommittedAt.After(r.began):
		return "does not checkpoint"
	case spent(c, j):
		return "does not finish"
	}
	for _, id := range j.Hosts() {
		w := c.Worker(id)
		p := r.process(w.Name)
		if p == nil || !slices.ContainsFunc(p.runs, func(r *run) bool { return r.job == j.ID }) || !w.Labels.Match(j.Placement) {
			return "is missing or misplaced on " + w.Name
		}
	}
	for _, f := range j.Fragments {
		if f.Source != nil && !r.caughtUp(f) {
			return "is behind with source " + f.Name
		}
	}
	return ""
}

// spent reports whether a job has inputs, and all have ended.
func spent(c *catalog.Catalog, j *catalog.Job) bool {
	var ended []bool
	for _, f := range j.Fragments {
		if f.Source != nil {
			ended = append(ended, f.Source.Exhausted())
		}
	}
	for _, e := range j.Edges {
		if from := c.JobOf(e.From); from != j {
			ended = append(ended, from.State == catalog.Finished)
		}
	}
	return len(ended) > 0 && !slices.Contains(ended, false)
}

// caughtUp reports whether a source's bounded splits have been read, and its endless ones are being.
func (r rest) caughtUp(f *catalog.Fragment) bool {
	source, open := r.sources[f.Config], 0
	for _, id := range source.wanted() {
		key := fragmentSplit{f.ID, id}
		if source.records[id] == endless && r.audit.splitLedger[key] > r.offsets[key] {
			open++
		} else if !r.audit.readWhole(f, id) {
			return false
		}
	}
	return len(f.Source.Splits) == open && f.Source.Cursor == strconv.Itoa(len(source.log)) && f.Source.Ended != source.follow
}

func (r rest) processUnrest(c *catalog.Catalog, p *process) string {
	if w := c.WorkerNamed(p.name); w == nil || w.Nonce != p.spec.Nonce || w.Lost || p.leaving || p.stream == nil {
		return "has neither joined nor exited"
	}
	for _, hosted := range p.runs {
		j := c.Job(hosted.job)
		if j == nil || j.State != catalog.Running || r.status(j.ID).Recovering || !hosted.follows(c, j) {
			return fmt.Sprintf("has a stale run of job %d", hosted.job)
		}
	}
	for _, hosted := range p.machine.Hosted() { // the engine knows nothing of these
		if hosted.GetError() != "" || hosted.GetPreparedChangeId() != 0 {
			return fmt.Sprint("is left with ", hosted)
		}
	}
	return r.warmUnrest(p)
}

// follows reports whether a run is healthy, and is the job as it is stored.
func (r *run) follows(c *catalog.Catalog, j *catalog.Job) bool {
	if catalog.Run(r.id.Number) != j.Run || r.plan == nil || r.building != nil || len(r.stages) == 0 ||
		slices.ContainsFunc(r.stages, func(s *stage) bool { return s.hosts(r.hung) }) {
		return false
	}
	stale := func(f *catalog.Fragment) bool {
		mine := r.plan.Fragment(protocol.FragmentID(f.ID))
		return mine.Layout == nil || mine.Operator != f.Operator || !sameLayout(mine.Layout, f.Layout)
	}
	return len(r.plan.Edges) == len(c.LiveEdges(j)) && len(r.plan.Fragments) == len(j.Fragments) && !slices.ContainsFunc(j.Fragments, stale)
}

func (r rest) workerUnrest(c *catalog.Catalog, w *catalog.Worker) string {
	actors := r.leader.view.Actors(w.ID)
	switch {
	case !w.Lost && r.process(w.Name) == nil:
		return "is dead, but not lost"
	case actors != c.Load(w.ID).Actors:
		return "has prepared actors"
	case w.Drained && actors > 0 && r.leader.view.Waiting(w.ID) == "":
		return "neither drains nor says why"
	case w.MaxActors > 0 && r.runningActors(c, w.ID) > w.MaxActors:
		return "is past its cap"
	}
	return ""
}

func (r rest) runningActors(c *catalog.Catalog, id workerslot.WorkerID) (actors int) {
	for j := range c.Jobs() {
		if j.State == catalog.Running && !r.status(j.ID).Recovering {
			for _, f := range j.Fragments {
				actors += f.Layout.Counts()[id]
			}
		}
	}
	return actors
}

// unsettled reports whether a job could still leave a draining worker, or follow the cluster.
func (r rest) unsettled(c *catalog.Catalog, j *catalog.Job) bool {
	follows := r.config.AutoScale && j.State == catalog.Running && !r.status(j.ID).Recovering
	plan, _ := scale.Settle(r.offAvoided(c, j), j.ID, follows)
	return len(plan.Jobs) > 0
}
