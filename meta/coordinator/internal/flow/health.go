package flow

import (
	"cmp"
	"fmt"
	"time"

	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/meta/coordinator/internal/tally"
	"github.com/metad/metad/recovery"
)

// A State says whether a dataflow's actors are running.
type State int

// The states of a dataflow.
const (
	Up         State = iota // its actors run
	Down                    // they should, and it waits to be rebuilt
	Rebuilding              // they are being built and started
	Inactive                // it is suspended or finished
)

// A transition is something that changes a dataflow's state.
type transition string

const (
	stopped     transition = "stopped"     // by a fault, or at a halt's barrier
	placed      transition = "placed"      // every actor has a worker that is not lost
	started     transition = "started"     // every worker has confirmed the start
	deactivated transition = "deactivated" // the catalog says that its jobs are not to run
	resumed     transition = "resumed"     // the catalog says that they are, again
)

// transitions holds every legal change of state.
var transitions = map[State]map[transition]State{
	Up:         {stopped: Down, deactivated: Inactive},
	Down:       {placed: Rebuilding, deactivated: Inactive},
	Rebuilding: {started: Up, stopped: Down},
	Inactive:   {resumed: Down, deactivated: Inactive},
}

const (
	firstRetry, lastRetry = 100 * time.Millisecond, 10 * time.Second
	// stableAfter is how long a dataflow must run for its earlier faults to be forgotten.
	stableAfter = 10 * time.Second
	// deadlyStarts is how many starts in a row must lose a worker before the dataflow is blamed.
	// It may be what kills them, for example by loading more than fits in memory.
	deadlyStarts = 3
)

// A fault is why a dataflow cannot go on. The zero fault is a clean stop at a checkpoint.
type fault struct {
	kind  tally.FaultKind
	cause string
	// own says that the dataflow is to blame, and so may well fail again.
	own bool
	// evidence is what it says of workers.
	evidence recovery.Evidence
	// refusesChange says that a worker failed, or ran out of time, while it took up a stored change.
	refusesChange bool
}

// health is a dataflow's state and its recent troubles. Dataflows that are merged or split inherit it.
type health struct {
	state State
	// published says that workers have confirmed the output of the committed epoch.
	published bool
	upSince   time.Time

	// cause is why it went down. It is empty after a clean stop.
	cause string
	// unplaced is why its actors cannot be given workers.
	unplaced string
	// troubleAt is when it went down, or was found to have no room.
	troubleAt time.Time
	// faults counts its own failures since it last ran for a while.
	faults int
	// lostStarts counts the starts in a row during which a worker's process ended.
	lostStarts int
	retryAt    time.Time

	// preparedIn is how long its workers last took to prepare it.
	preparedIn time.Duration
	suspicion
}

func (h *health) move(t transition) {
	next, legal := transitions[h.state][t]
	if !legal {
		panic(fmt.Sprintf("a dataflow in state %d cannot be %s", h.state, t))
	}
	h.state = next
}

// stop records that the actors were stopped, and sets when to rebuild them. It reports whether the
// dataflow is to blame.
func (h *health) stop(why fault, now time.Time) (own bool) {
	if h.state == Up && now.Sub(h.upSince) >= stableAfter {
		h.faults = 0
	}
	own = why.own
	if h.state == Rebuilding && (why.kind == tally.WorkerLost || why.kind == tally.WorkerRestarted) {
		h.lostStarts++
		own = h.lostStarts >= deadlyStarts
	}
	h.move(stopped)
	h.cause, h.troubleAt, h.retryAt = quote.Clip(why.cause), now, now
	if own {
		if h.faults++; h.faults > 1 {
			h.retryAt = now.Add(retry.Pause(h.faults-1, firstRetry, lastRetry))
		}
	}
	return own
}

func (h *health) place() {
	h.move(placed)
	h.unplaced = ""
}

func (h *health) start(now time.Time) {
	h.move(started)
	h.cause, h.upSince, h.lostStarts = "", now, 0
}

// follow brings the state into line with the catalog, which says whether the jobs are to run.
func (h *health) follow(running bool) {
	if !running {
		h.move(deactivated)
		*h = health{state: h.state} // its troubles are over
	} else if h.state == Inactive {
		h.move(resumed)
	}
}

// State returns the dataflow's state.
func (h *health) State() State { return h.state }

// Live reports whether workers should have the dataflow.
func (h *health) Live() bool { return h.state == Up || h.state == Rebuilding }

// Trouble says why the dataflow is not running.
func (h *health) Trouble() string { return cmp.Or(h.unplaced, h.cause) }

// Stuck reports whether the dataflow is down, and should not be expected up soon.
func (h *health) Stuck() bool { return h.state == Down && (h.unplaced != "" || h.faults > 1) }

// Unpublished reports whether the dataflow is down with output that workers may not have published.
func (h *health) Unpublished() bool { return h.state == Down && !h.published }
