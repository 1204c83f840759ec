package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/workerslot"
)

const ms = time.Millisecond

// A world is one cluster and all around it.
type world struct {
	clock
	dice
	config  coordinator.Config
	weather weather
	cheat   cheat
	// defect has been there since the time afflicted.
	defect    defect
	afflicted time.Duration
	// vnodeBytes is the size of every vnode's state, and warmTime the least that a first copy of some takes.
	vnodeBytes uint64
	warmTime   time.Duration

	store     *store
	leader    *leader // the last elected; it may have ended
	deposed   *leader // the one before
	electing  bool
	processes []*process // the living, oldest first
	storage   storage
	sources   map[string]*source // by the config of their fragments
	calls     []*call
	layouts   map[*metadv1.Layout]*workerslot.Layout
	serial    uint64 // for ids of all kinds

	// meter is nil unless the workers report their load.
	meter *meter

	audit *audit
	// reached counts how often each interesting thing has happened.
	reached map[string]int
	trace   io.Writer
	// onSend, if set, sees each message that a leader sends.
	onSend func(to *process, message *metadv1.AttachResponse)
}

func newWorld(seed uint64, config coordinator.Config) *world {
	w := &world{
		dice: dice{rand.New(rand.NewPCG(seed, 0))}, config: config,
		storage: newStorage(), sources: map[string]*source{},
		layouts: map[*metadv1.Layout]*workerslot.Layout{}, reached: map[string]int{},
	}
	w.config.ClusterID = "sim"
	w.store, w.audit = newStore(w), newAudit(w)
	w.electAfter(0)
	return w
}

func (w *world) nextSerial() uint64 {
	w.serial++
	return w.serial
}

// run lets time pass, unless a checker ends the world first.
func (w *world) run(d time.Duration) { w.runUntil(d, func() bool { return false }) }

// runUntil tests the condition after every event, and reports whether it held within the limit.
func (w *world) runUntil(limit time.Duration, condition func() bool) bool {
	for deadline := w.now + limit; !condition(); {
		if w.audit.halted() || !w.tick(deadline) {
			return false
		}
	}
	return true
}

// note counts and traces something that happened to a subject.
func (w *world) note(what, subject string) {
	w.reached[what]++
	if w.trace != nil {
		w.tracef("%s: %s", what, subject)
	}
}

func (w *world) tracef(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%10.6f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

// A life is what a leader and a worker have in common: they can be frozen, and they end.
type life struct {
	frozen, ended bool
	backlog       []func()
}

// do calls act now, on thawing, or never.
func (l *life) do(act func()) {
	switch {
	case l.ended:
	case l.frozen:
		l.backlog = append(l.backlog, act)
	default:
		act()
	}
}

func (l *life) thaw() {
	backlog := l.backlog
	l.frozen, l.backlog = false, nil
	for _, act := range backlog {
		l.do(act)
	}
}
