package sim

import (
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// An idAudit checks that no number is used twice. It remembers what each was first used for.
type idAudit struct {
	failf func(r rule, format string, args ...any)

	terms        map[uint64]*leader
	incarnations map[uint64]*process
	// introduced has the change by which workers first heard of an id, or started a run.
	introduced map[name]uint64
	// everStored has the ids that the store has held.
	everStored map[name]bool
	barriers   map[name]barrierUse
}

// A name is a number of some kind, which may be unique only within a job.
type name struct {
	kind   string
	job    catalog.JobID
	number uint64
}

type barrierUse struct {
	run              catalog.Run
	previous, change uint64
}

func newIDAudit(a *audit) *idAudit {
	return &idAudit{
		failf: a.failf, terms: map[uint64]*leader{}, incarnations: map[uint64]*process{},
		introduced: map[name]uint64{}, everStored: map[name]bool{}, barriers: map[name]barrierUse{},
	}
}

// claim reports whether the key is new, or was first claimed with this value.
func claim[K, V comparable](m map[K]V, key K, value V) bool {
	first, taken := m[key]
	if !taken {
		m[key] = value
	}
	return !taken || first == value
}

func (a *idAudit) checkWelcome(s *stream, w *metadv1.Welcome) {
	if !claim(a.terms, w.GetTerm(), s.to) {
		a.failf(neverReused, "term %d has two leaders", w.GetTerm())
	}
	if !claim(a.incarnations, w.GetIncarnation(), s.process) {
		a.failf(neverReused, "incarnation %d is given to two processes", w.GetIncarnation())
	}
}

func (a *idAudit) introduce(n name, change uint64) {
	if !claim(a.introduced, n, change) {
		a.failf(neverReused, "%s %d is used by changes %d and %d", n.kind, n.number, a.introduced[n], change)
	}
}

func (a *idAudit) checkPrepare(l *leader, p *metadv1.Prepare) {
	reserved := l.durable.Header().Reserved
	introduce := func(kind string, id, reserved uint32) {
		if a.introduce(name{kind: kind, number: uint64(id)}, p.GetChangeId()); id >= reserved {
			a.failf(neverReused, "%s %d is sent before it is reserved", kind, id)
		}
	}
	if j := l.durable.Job(catalog.JobID(p.GetJobId())); j == nil {
		introduce("job", p.GetJobId(), uint32(reserved.Job))
	} else if catalog.Run(p.GetRun()) != j.Run {
		a.failf(neverReused, "run %d of job %d is sent, but %d is stored", p.GetRun(), j.ID, j.Run)
	}
	for _, layout := range p.GetLayouts() {
		var stored *workerslot.Layout
		if f := l.durable.Fragment(catalog.FragmentID(layout.GetFragmentId())); f != nil {
			stored = f.Layout
		} else {
			introduce("fragment", layout.GetFragmentId(), uint32(reserved.Fragment))
		}
		for _, id := range layout.GetActorIds() {
			if _, known := stored.Actor(workerslot.ActorID(id)); !known {
				introduce("actor", id, uint32(reserved.Actor))
			}
		}
	}
}

func (a *idAudit) checkStart(l *leader, s *metadv1.Start) {
	if j := l.durable.Job(catalog.JobID(s.GetJobId())); j != nil {
		a.introduce(name{kind: "run", job: j.ID, number: uint64(j.Run)}, s.GetChangeId())
	}
}

// checkBarrier lets an epoch be sent again only as the same barrier of the same run.
func (a *idAudit) checkBarrier(l *leader, b *metadv1.Barrier) {
	for _, id := range b.GetJobIds() {
		use := barrierUse{previous: b.GetPreviousEpoch(), change: b.GetChangeId()}
		if j := l.durable.Job(catalog.JobID(id)); j != nil && use.previous != 0 {
			use.run = j.Run
		}
		if b.GetEpoch() <= use.previous || !claim(a.barriers, name{job: catalog.JobID(id), number: b.GetEpoch()}, use) {
			a.failf(freshEpochs, "job %d is sent epoch %d, which is not new", id, b.GetEpoch())
		}
	}
}

// checkCounters has the header's numbers, and each worker's, only grow.
func (a *idAudit) checkCounters(w *write) {
	was, is := w.before.Header(), w.after.Header()
	if is.Term < was.Term || is.Revision < was.Revision || is.NextWorker < was.NextWorker ||
		is.Reserved.Job < was.Reserved.Job || is.Reserved.Fragment < was.Reserved.Fragment || is.Reserved.Actor < was.Reserved.Actor {
		a.failf(neverReused, "the header goes back from %+v to %+v", was, is)
	}
	for is := range w.after.Workers() {
		if was := w.before.Worker(is.ID); was == nil {
			a.firstStored("worker", uint32(is.ID))
		} else if is.Incarnation < was.Incarnation || is.Nonce != was.Nonce && is.Incarnation == was.Incarnation {
			a.failf(neverReused, "worker %s goes from incarnation %d to %d", is.Name, was.Incarnation, is.Incarnation)
		}
	}
}

func (a *idAudit) checkJob(was, is *catalog.Job) {
	if was == nil {
		a.firstStored("job", uint32(is.ID))
	}
	for _, f := range is.Fragments {
		before := layoutIn(was, f.ID)
		if before == nil {
			a.firstStored("fragment", uint32(f.ID))
		}
		added, _ := workerslot.Diff(before, f.Layout)
		for _, actor := range added {
			a.firstStored("actor", uint32(actor.ID))
		}
	}
}

func (a *idAudit) firstStored(kind string, id uint32) {
	n := name{kind: kind, number: uint64(id)}
	if a.everStored[n] {
		a.failf(neverReused, "%s %d is stored as new a second time", kind, id)
	}
	a.everStored[n] = true
}

// layoutIn returns nil if there is no job, or it lacks the fragment.
func layoutIn(j *catalog.Job, id catalog.FragmentID) *workerslot.Layout {
	if j == nil || j.Fragment(id) == nil {
		return nil
	}
	return j.Fragment(id).Layout
}
