package requests

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/outcome"
	"github.com/metad/metad/meta/coordinator/internal/tally"
)

// A Task is a request, or a change that the leader makes by itself, until it has ended.
type Task struct {
	// Request is nil in a change that nobody asked for. Size is its length in bytes.
	Request Request
	Size    int
	DryRun  bool
	// By is who asked, for the events.
	By string
	// Work, unless nil, takes the place of the queue's Handler. It is for a task that has state of its own.
	Work Work
	// Outcome is the answer so far.
	Outcome *metadv1.Outcome
	// EventKind, unless empty, has Record log an event of this kind for each job of the outcome.
	EventKind string
	// Reason, unless empty, ends those events: why the leader made the change, in figures.
	Reason string

	queue   *Queue
	id      catalog.RequestID
	digest  uint64
	callers []CallerID // a retry can come while the first call still waits

	// queued says that it is in the queue, and paused that it is not to be begun before Resume.
	queued, paused bool
	over           bool
	// scope is the jobs whose dataflows it needs to itself.
	scope []catalog.JobID
	// restarting is the dataflow whose rebuild it waits for. Until then there is no use in beginning it again.
	restarting *flow.Dataflow
	// starting is set in a retry whose receipt says that it waits for that job to start.
	starting catalog.JobID
	// failure is what went wrong after the task's change was stored.
	failure string
}

// Work is what one task does.
type Work interface {
	// Begin is a Handler.
	Begin(*Task) error
	// Ended is called when the task ends, unless it is withdrawn.
	Ended(error)
}

// try begins the task if its turn has come, and reports whether it can leave the queue.
func (t *Task) try(begin Handler) bool {
	if t.paused || (t.restarting != nil && t.restarting.RestartsSoon()) || !t.Claim() {
		return false
	}
	t.scope, t.restarting = nil, nil // it starts from the beginning, since the jobs may have changed
	if t.starting != 0 {
		begin = (*Task).resumeWaiting
	} else if t.Work != nil {
		begin = t.Work.Begin
	}
	err := begin(t)
	if errors.Is(err, ErrNotYet) {
		return false
	}
	if err != nil {
		t.End(err)
	}
	return true
}

// Pause returns ErrNotYet, and leaves the task in the queue until Resume. It holds nothing up
// meanwhile: it gives up its claims, so its dataflows go on, and later tasks may go first.
func (t *Task) Pause() error {
	t.scope, t.paused = nil, true
	return ErrNotYet
}

// Resume has a paused task begun again, in this step or right after it.
func (t *Task) Resume() {
	t.paused = false
	t.queue.clock.WakeNow()
}

// Requeue puts a task that has begun back in the queue, ahead of all others, to be begun again.
func (t *Task) Requeue() {
	t.queued, t.queue.waiting = true, slices.Insert(t.queue.waiting, 0, t)
	t.Resume()
}

// Withdraw takes the task out of the queue with no answer, and reports whether it was there.
func (t *Task) Withdraw() bool {
	if !t.queued {
		return false
	}
	t.queued, t.over = false, true
	delete(t.queue.byID, t.id)
	return true
}

// Over reports whether the task has ended or was withdrawn.
func (t *Task) Over() bool { return t.over }

// ActsOn names a job in the outcome.
func (t *Task) ActsOn(j *catalog.Job) { t.Outcome.Jobs = append(t.Outcome.Jobs, outcome.JobName(j)) }

// Warn adds a warning to the outcome.
func (t *Task) Warn(warning string) {
	t.Outcome.Warnings = append(t.Outcome.Warnings, strings.ToValidUTF8(warning, "?"))
}

// Logf adds an event that says who asked for the task.
func (t *Task) Logf(kind, subject, format string, args ...any) {
	t.queue.journal.LogByf(t.By, kind, subject, format, args...)
}

// Record adds the task's receipt and events to the edits that carry it out, so that all are stored or none.
func (t *Task) Record() {
	q := t.queue
	t.RecordAnswer()
	q.tally.MovedVNodes += tally.Moved(t.Outcome.GetFragments())
	if t.EventKind != "" {
		for _, j := range t.Outcome.GetJobs() {
			message := outcome.Summary(t.Outcome.GetFragments(), j.GetName())
			if t.Reason != "" {
				message += ": " + t.Reason
			}
			t.Logf(t.EventKind, j.GetName(), "%s", message)
		}
	}
}

// RecordAnswer adds only the receipt. It is for a task whose changes other tasks have made.
func (t *Task) RecordAnswer() {
	t.Outcome.Revision = uint64(t.queue.journal.Head().Header().Revision)
	t.queue.receipts.put(t)
}

// End answers the task's callers, with its outcome or an error, once all edits so far are durable.
func (t *Task) End(err error) {
	if t.over = true; t.Work != nil {
		t.Work.Ended(err)
	}
	if err == nil && t.failure != "" {
		err = notStarted(t.failure)
	}
	reply := Reply{task: t, err: err}
	if !t.queue.journal.Defer(reply) {
		reply.Send()
	}
}

// A Reply is the end of a task.
type Reply struct {
	task *Task
	err  error
}

// AwaitsWrite lets a reply wait for the edits that it rests on.
func (Reply) AwaitsWrite() {}

// Send answers those who call for the task by now.
func (r Reply) Send() {
	t, q := r.task, r.task.queue
	if q.byID[t.id] == t {
		delete(q.byID, t.id)
	}
	for _, caller := range t.callers {
		answer := Answer{Caller: caller, Err: r.err}
		if r.err == nil {
			answer.Outcome = t.Outcome
		}
		delete(q.byCaller, caller)
		q.answers = append(q.answers, answer)
	}
}
