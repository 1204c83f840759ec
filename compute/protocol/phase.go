package protocol

// A phase is how far a job has come with its latest epoch. It follows metad's items as they
// arrive, so the engine may still be working on the orders of an earlier phase.
type phase uint8

const (
	_              phase = iota // In transitions: the event cannot happen in that phase.
	phaseNew                    // The job has had a Prepare, but no Barrier or Start.
	phaseStarted                // It began from a checkpoint, and has had no Barrier since.
	phasePassing                // The engine has yet to pass the last Barrier.
	phaseSlow                   // The same, and that Barrier was already here at the last Tick.
	phaseAcked                  // The engine has passed the last Barrier, and its Commit is due.
	phaseCommitted              // The Commit of the last Barrier has arrived.
	phaseFailed                 // It has stopped, and is kept so that the failure can be reported again.
	phaseDropped                // It has stopped, and the Machine has forgotten it.
	phaseCount
)

// An event is an input that can change a job's phase.
type event uint8

const (
	onStart   event = iota // metad sent a Start.
	onBarrier              // metad sent the Barrier of a new epoch.
	onTick                 // A heartbeat interval went by.
	onPassed               // The engine passed the barrier.
	onCommit               // metad sent the Commit of the barrier's epoch.
	onFailure              // The engine failed, or metad broke the protocol.
	onDrop                 // The job is to leave this worker.
	eventCount
)

// transitions has every legal change of phase. Repeated items change nothing, and are not events.
var transitions = [phaseCount][eventCount]phase{
	phaseNew:       {onStart: phaseStarted, onBarrier: phasePassing, onFailure: phaseFailed, onDrop: phaseDropped},
	phaseStarted:   {onBarrier: phasePassing, onFailure: phaseFailed, onDrop: phaseDropped},
	phasePassing:   {onTick: phaseSlow, onPassed: phaseAcked, onFailure: phaseFailed, onDrop: phaseDropped},
	phaseSlow:      {onPassed: phaseAcked, onFailure: phaseFailed, onDrop: phaseDropped},
	phaseAcked:     {onCommit: phaseCommitted, onFailure: phaseFailed, onDrop: phaseDropped},
	phaseCommitted: {onBarrier: phasePassing, onFailure: phaseFailed, onDrop: phaseDropped},
	phaseFailed:    {onDrop: phaseDropped},
}

func (p phase) allows(e event) bool { return transitions[p][e] != 0 }

// passing reports whether the engine has a barrier that it has not passed.
func (p phase) passing() bool { return p == phasePassing || p == phaseSlow }

// acked reports whether the last Barrier was acknowledged, so that a repeat is acknowledged too.
func (p phase) acked() bool { return p == phaseAcked || p == phaseCommitted }

// stopped reports whether the engine has been ordered to stop the run.
func (p phase) stopped() bool { return p == phaseFailed || p == phaseDropped }

// transition is the only place where a job's phase changes. It ignores an event that the phase
// does not allow, so a caller for whom that is an error asks first.
func (m *Machine) transition(j *job, e event) {
	if !j.phase.allows(e) {
		return
	}
	if j.phase.passing() {
		m.passing--
	}
	if j.phase = transitions[j.phase][e]; j.phase.passing() {
		m.passing++
	}
}

// A presence is what a job's plan leaves of the job on this worker.
type presence uint8

const (
	hasActors presence = iota // Also that of a job with no plan yet.
	movedAway                 // All its actors are on other workers.
	stopping                  // It ends on every worker.
)
