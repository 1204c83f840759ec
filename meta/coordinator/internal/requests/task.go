package requests

import (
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
	// Request is nil in a change that nobody asked for. Such a change has an Observer instead.
	Request  Request
	Observer Observer
	DryRun   bool
	// Outcome is the answer so far.
	Outcome *metadv1.Outcome
	// EventKind, unless empty, has Record log an event of this kind for each job of the outcome.
	EventKind string

	queue   *Queue
	id      catalog.RequestID
	digest  uint64
	callers []CallerID // a retry can come while the first call still waits

	// scope is the jobs whose dataflows it needs to itself.
	scope []catalog.JobID
	// restarting is the dataflow whose rebuild it waits for. Until then there is no use in beginning it again.
	restarting *flow.Dataflow
	// starting is set in a retry whose receipt says that it waits for that job to start.
	starting catalog.JobID
}

// An Observer hears how a task ends.
type Observer interface{ TaskEnded(error) }

// NewTask returns a task that is not in the queue.
func (q *Queue) NewTask() *Task { return &Task{queue: q, Outcome: &metadv1.Outcome{}} }

// try begins the task if its turn has come, and reports whether it can leave the queue.
func (t *Task) try(begin Handler) bool {
	if (t.restarting != nil && t.restarting.RestartsSoon()) || !t.Claim() {
		return false
	}
	t.scope, t.restarting = nil, nil // it starts from the beginning, since the jobs may have changed
	if t.starting != 0 {
		begin = (*Task).resumeWaiting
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

// ActsOn names a job in the outcome.
func (t *Task) ActsOn(j *catalog.Job) { t.Outcome.Jobs = append(t.Outcome.Jobs, outcome.JobName(j)) }

// Warn adds a warning to the outcome.
func (t *Task) Warn(warning string) {
	t.Outcome.Warnings = append(t.Outcome.Warnings, strings.ToValidUTF8(warning, "?"))
}

// Record adds the task's receipt and events to the edits that carry it out, so that all are stored or none.
func (t *Task) Record() {
	q := t.queue
	t.Outcome.Revision = uint64(q.journal.Head().Header().Revision)
	q.tally.MovedVNodes += tally.Moved(t.Outcome.GetFragments())
	q.receipts.put(t)
	if t.EventKind != "" {
		for _, j := range t.Outcome.GetJobs() {
			q.journal.Logf(t.EventKind, j.GetName(), "%s", outcome.Summary(t.Outcome.GetFragments(), j.GetName()))
		}
	}
}

// End answers the task's callers, with its outcome or an error, once all edits so far are durable.
func (t *Task) End(err error) {
	if t.Observer != nil {
		t.Observer.TaskEnded(err)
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
