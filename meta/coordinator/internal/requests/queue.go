// Package requests holds each request from its arrival to its answer.
//
// Requests wait in one queue. One that needs some dataflows claims them, and begins when they are
// idle and no older request has claimed them, so each dataflow takes its requests in order and
// unrelated ones never wait for each other. A request that changes something leaves a receipt in the
// same write, from which its retries are answered, under this leader or another. No answer leaves
// before all that it rests on is durable, and that goes for refusals too.
//
// What a request means is up to the Handler.
package requests

import (
	"slices"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/tally"
)

const (
	maxCallers = 4096
	// MaxID is the most bytes that a request id may have.
	MaxID = 256
)

// CallerID identifies one call. The driver never gives one out twice.
type CallerID uint64

// A Request is the message of an RPC that answers with an Outcome.
type Request interface {
	proto.Message
	GetRequestId() string
}

// An Answer ends a call, with an outcome or with one of the catalog's refusals.
type Answer struct {
	Caller  CallerID
	Outcome *metadv1.Outcome
	Err     error
}

// ErrNotYet leaves a task in the queue, to be begun again in a later step.
var ErrNotYet = errors.New("not yet")

// A Handler begins a task. It returns a refusal, ErrNotYet, or nil if it will see to the task's End.
type Handler func(*Task) error

// A Queue holds the requests that have not been answered.
type Queue struct {
	clock   *clock.Clock
	journal *journal.Journal
	flows   *flow.Set
	tally   *tally.Tally

	waiting  []*Task // not begun, oldest first
	byID     map[catalog.RequestID]*Task
	byCaller map[CallerID]*Task
	claims   claims
	receipts receipts
	answers  []Answer
}

// NewQueue returns an empty queue.
func NewQueue(c *clock.Clock, j *journal.Journal, flows *flow.Set, t *tally.Tally) *Queue {
	return &Queue{
		clock: c, journal: j, flows: flows, tally: t, receipts: receipts{clock: c, head: j.Head()},
		byID: map[catalog.RequestID]*Task{}, byCaller: map[CallerID]*Task{},
	}
}

// Add takes a call. A retry joins the first attempt, or is answered from its receipt.
func (q *Queue) Add(call Call) {
	caller := call.caller
	t := &Task{queue: q, Request: call.request, By: call.by, Size: call.size, Outcome: &metadv1.Outcome{}, callers: []CallerID{caller}}
	if dry, ok := t.Request.(interface{ GetDryRun() bool }); ok && dry.GetDryRun() {
		t.DryRun, t.Outcome.DryRun = true, true
	} else {
		t.id, t.digest = catalog.RequestID(t.Request.GetRequestId()), call.digest
	}
	first, receipt := q.byID[t.id], q.journal.Head().Receipt(t.id)
	switch {
	case len(q.byCaller) >= maxCallers:
		q.reject(caller, catalog.Refuse(catalog.ErrRetry, "try again soon", "%d requests are already waiting", maxCallers))
	case len(t.id) > MaxID:
		q.reject(caller, catalog.Refuse(catalog.ErrInvalid, "use a shorter one", "the request id is over %d bytes", MaxID))
	case (first != nil && first.digest != t.digest) || (receipt != nil && receipt.Digest != t.digest):
		q.reject(caller, catalog.Refuse(catalog.ErrExists, "give each request an id of its own",
			"request id %q was used for a different request", t.id))
	case first != nil:
		first.callers, q.byCaller[caller] = append(first.callers, caller), first
	case receipt != nil:
		q.byCaller[caller] = t
		t.replay(receipt)
	case t.id != "" && q.journal.Head().ReceiptCount() >= maxReceipts:
		q.reject(caller, catalog.Refuse(catalog.ErrNoRoom, "wait for older ones to expire",
			"there have been %d requests within %v", maxReceipts, receiptLife))
	default:
		q.byCaller[caller] = t
		q.enqueue(t)
	}
}

func (q *Queue) enqueue(t *Task) {
	if q.waiting, t.queued = append(q.waiting, t), true; t.id != "" {
		q.byID[t.id] = t
	}
}

func (q *Queue) reject(caller CallerID, err error) {
	q.answers = append(q.answers, Answer{Caller: caller, Err: err})
}

// Cancel forgets a caller that has stopped waiting. Its request is dropped only if it is still in the queue.
func (q *Queue) Cancel(caller CallerID) {
	t := q.byCaller[caller]
	if t == nil {
		return
	}
	delete(q.byCaller, caller)
	t.callers = slices.DeleteFunc(t.callers, func(id CallerID) bool { return id == caller })
	if len(t.callers) == 0 {
		t.Withdraw()
	}
}

// Start makes a task of work that no caller waits for. It begins at once if it can, and otherwise queues.
func (q *Queue) Start(work Work) *Task { return q.StartFor("", work) }

// StartFor is Start for a part of somebody's request. Its events name them.
func (q *Queue) StartFor(by string, work Work) *Task {
	t := &Task{queue: q, By: by, Work: work, Outcome: &metadv1.Outcome{}}
	if !t.try(nil) {
		q.enqueue(t)
	}
	return t
}

// Run begins every request whose turn has come, oldest first.
func (q *Queue) Run(begin Handler) {
	earlier, waiting := q.claims.reset(), q.waiting
	q.waiting = nil // beginning one task may queue others
	for _, t := range waiting {
		if t.queued = t.queued && !t.try(begin); t.queued {
			q.waiting = append(q.waiting, t)
		}
	}
	for _, f := range earlier {
		if q.claims.byFlow[f] == nil {
			f.Unclaim()
		}
	}
}

// ExpireReceipts deletes those that no retry can need any more. It is to be called now and then.
func (q *Queue) ExpireReceipts() { q.receipts.expire() }

// TakeAnswers returns those that are ready to leave.
func (q *Queue) TakeAnswers() []Answer {
	answers := q.answers
	q.answers = nil
	return answers
}
