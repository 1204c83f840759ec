package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/metad/metad/catalog"
)

// A rule is what one checker holds to.
type rule string

const (
	oneOwner        rule = "one owner"
	neverReused     rule = "terms, runs and ids are never reused"
	freshEpochs     rule = "epochs are never reused"
	savedFirst      rule = "a commit follows every actor's save"
	epochChain      rule = "only committed epochs are used"
	published       rule = "committed output is published"
	exactlyOnce     rule = "a request is applied once, wholly, or not at all"
	storedForm      rule = "the store and the leader agree"
	localFailure    rule = "nothing restarts without cause"
	leastMovement   rule = "least movement"
	paired          rule = "no_shuffle partners pair up"
	placed          rule = "caps, cordons and placements hold"
	readOnce        rule = "each record is read once"
	phased          rule = "sources take turns"
	stateKept       rule = "no state is lost unasked"
	protocolKept    rule = "the protocol is kept"
	pinsHold        rule = "no pinned state is deleted"
	restoredExactly rule = "a job starts from just what its savepoint has"
	progresses      rule = "good jobs commit in spite of a bad worker"
	blameless       rule = "no worker is avoided without need"
	converges       rule = "the cluster converges"
)

// A violation is a broken rule.
type violation struct {
	rule   rule
	at     time.Duration
	detail string
}

func (v violation) String() string {
	return fmt.Sprintf("at %.6fs, %q is broken: %s", v.at.Seconds(), v.rule, v.detail)
}

// The audit watches every message, write, save and answer. It reads nothing of the coordinator's memory.
type audit struct {
	*world
	// violations has the first of each rule.
	violations []violation
	// lenient lets the world go on after a violation.
	lenient bool

	ids      *idAudit
	restarts *restartAudit

	lastEvent uint64
	byID      map[catalog.RequestID]*call
	sizes     sizeLedger
	epochLedger
	splitLedger
	placementLedger
	pinLedger
}

func newAudit(w *world) *audit {
	a := &audit{
		world: w, byID: map[catalog.RequestID]*call{}, epochLedger: newEpochLedger(),
		splitLedger: splitLedger{}, restarts: newRestartAudit(w), placementLedger: newPlacementLedger(),
		pinLedger: pinLedger{inBackup: map[backupID]map[fragmentEpoch]string{}}, sizes: sizeLedger{},
	}
	a.ids = newIDAudit(a)
	return a
}

func (a *audit) failf(r rule, format string, args ...any) {
	if !slices.ContainsFunc(a.violations, func(v violation) bool { return v.rule == r }) {
		v := violation{rule: r, at: a.now, detail: fmt.Sprintf(format, args...)}
		a.violations = append(a.violations, v)
		a.tracef("%v", v)
	}
}

func (a *audit) halted() bool { return len(a.violations) > 0 && !a.lenient }

// A write is what one batch did to the store.
type write struct {
	by            *leader
	before, after *catalog.Catalog
	events        []catalog.Event
	applied       []applied
}

// mentions counts the write's events about a job or a worker.
func (w *write) mentions(subject string, kinds ...string) (n int) {
	for _, e := range w.events {
		if e.Subject == subject && (len(kinds) == 0 || slices.Contains(kinds, e.Kind)) {
			n++
		}
	}
	return n
}

// written checks a write that has just landed.
func (a *audit) written(by *leader, before, after *catalog.Catalog) {
	w := &write{by: by, before: before, after: after, events: slices.Collect(after.Events(a.lastEvent))}
	for _, e := range w.events {
		a.lastEvent = e.Sequence
		a.note("event: "+e.Kind, e.Subject+" "+e.Message)
	}
	a.checkRequests(w)
	a.ids.checkCounters(w)
	a.checkWorkers(w)
	a.checkAvoidance(w)
	a.checkPins(w)
	for was := range before.Jobs() {
		if after.Job(was.ID) == nil {
			a.checkJob(w, was, nil)
		}
	}
	for is := range after.Jobs() {
		if was := before.Job(is.ID); was != is {
			a.checkJob(w, was, is)
		}
	}
}

// checkJob checks two versions of a job. The first is nil if it is new, the second if it is dropped.
func (a *audit) checkJob(w *write, was, is *catalog.Job) {
	a.checkAskedFor(w, was, is)
	if is == nil {
		a.checkPublished(w, was, nil)
		return
	}
	if was == nil || was.Revision != is.Revision {
		a.ids.checkJob(was, is)
		a.checkLayouts(w, was, is)
	}
	if was != nil && w.mentions(is.Name, "job_rolled_back") > 0 {
		a.checkRolledBack(w, was, is)
		return
	}
	if was == nil && len(is.Origins()) > 0 {
		a.note("job created from a savepoint", is.Name)
		a.checkRestored(w, is)
	}
	if was == nil || was.Committed != is.Committed {
		a.checkCommit(w, was, is)
	}
	if was != nil {
		a.checkSources(w, was, is)
		a.checkPublished(w, was, is)
		a.restarts.checkRestart(w, was, is)
	}
}
