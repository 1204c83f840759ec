package coordinator

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

const (
	maxCallers  = 4096
	maxReceipts = 1 << 20
	// MaxRequestID is the most bytes that a request id may have.
	MaxRequestID = 256
)

// errNotYet leaves a task in the queue, to be begun again later.
var errNotYet = errors.New("not yet")

// queue holds the requests that have not been answered.
type queue struct {
	waiting  []*task // not begun, oldest first
	byID     map[catalog.RequestID]*task
	byCaller map[CallerID]*task
	wanted   []*dataflow // those with a wantedBy
}

// A task is a request, or a change that the coordinator makes by itself, until it is answered.
type task struct {
	request Request
	id      catalog.RequestID
	digest  uint64
	callers []CallerID // a retry can come while the first call still waits
	done    func(error)

	// scope is the jobs whose dataflows it needs to itself.
	scope []catalog.JobID
	// asideFor is the dataflow whose rebuild it waits for. Until then there is no use in planning it again.
	asideFor *dataflow
	dryRun   bool
	// kind names its event; with none, it logs its own.
	kind     string
	outcome  *metadv1.Outcome
	recorded bool
	// starting is set in a retry whose receipt still waits for that job to start.
	starting catalog.JobID
}

func (c *Coordinator) enqueue(caller CallerID, request Request) {
	q := &c.queue
	t := &task{request: request, outcome: &metadv1.Outcome{}, callers: []CallerID{caller}}
	if dry, ok := request.(interface{ GetDryRun() bool }); ok && dry.GetDryRun() {
		t.dryRun, t.outcome.DryRun = true, true
	} else {
		t.id, t.digest = catalog.RequestID(request.GetRequestId()), digest(request)
	}
	twin, receipt := q.byID[t.id], c.head.Receipt(t.id)
	switch {
	case len(q.byCaller) >= maxCallers:
		c.turnAway(caller, catalog.Refuse(catalog.ErrRetry, "try again soon", "%d requests are already waiting", maxCallers))
	case len(t.id) > MaxRequestID:
		c.turnAway(caller, catalog.Refuse(catalog.ErrInvalid, "use a shorter one", "the request id is over %d bytes", MaxRequestID))
	case (twin != nil && twin.digest != t.digest) || (receipt != nil && receipt.Digest != t.digest):
		c.turnAway(caller, catalog.Refuse(catalog.ErrExists, "give each request an id of its own",
			"request id %q was used for a different request", t.id))
	case twin != nil:
		twin.callers, q.byCaller[caller] = append(twin.callers, caller), twin
	case receipt != nil:
		q.byCaller[caller] = t
		c.replay(t, receipt)
	case t.id != "" && c.head.ReceiptCount() >= maxReceipts:
		c.turnAway(caller, catalog.Refuse(catalog.ErrNoRoom, "wait for older ones to expire",
			"there have been %d requests within %v", maxReceipts, receiptLife))
	default:
		q.waiting, q.byCaller[caller] = append(q.waiting, t), t
		if t.id != "" {
			q.byID[t.id] = t
		}
	}
}

// replay gives a request that has committed its first answer again, or has it wait for one.
func (c *Coordinator) replay(t *task, receipt *catalog.Receipt) {
	switch err := proto.Unmarshal(receipt.Answer, t.outcome); {
	case err != nil:
		c.answer(t, errors.Wrap(err, "decoding the stored answer"))
	case receipt.Failure != "":
		c.answer(t, notStarted(receipt.Failure))
	case receipt.Starting != 0:
		t.starting = receipt.Starting
		c.queue.waiting, c.queue.byID[t.id] = append(c.queue.waiting, t), t
	default:
		c.answer(t, nil)
	}
}

func digest(request Request) uint64 {
	// A request that came off the wire can be encoded again.
	encoded, _ := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(proto.MessageName(request)), request)
	sum := sha256.Sum256(encoded)
	return binary.BigEndian.Uint64(sum[:])
}

func (c *Coordinator) turnAway(caller CallerID, err error) {
	c.effects.Answers = append(c.effects.Answers, Answer{Caller: caller, Err: err})
}

func (c *Coordinator) cancel(caller CallerID) {
	q := &c.queue
	t := q.byCaller[caller]
	if t == nil {
		return
	}
	delete(q.byCaller, caller)
	t.callers = slices.DeleteFunc(t.callers, func(id CallerID) bool { return id == caller })
	if i := slices.Index(q.waiting, t); i >= 0 && len(t.callers) == 0 {
		q.waiting = slices.Delete(q.waiting, i, i+1)
		delete(q.byID, t.id)
	}
}

// runQueue begins every request whose dataflows are idle, and not wanted by an older one.
func (c *Coordinator) runQueue() {
	q := &c.queue
	unwanted := q.wanted
	for _, f := range unwanted {
		f.wantedBy = nil
	}
	q.wanted = nil
	q.waiting = slices.DeleteFunc(q.waiting, func(t *task) bool {
		if (t.asideFor != nil && t.asideFor.dueUp()) || !c.claim(t) {
			return false
		}
		t.scope, t.asideFor = nil, nil // it is planned afresh
		begin := c.dispatch
		if t.starting != 0 {
			begin = c.rejoin
		}
		err := begin(t)
		if errors.Is(err, errNotYet) {
			return false
		}
		if err != nil {
			c.answer(t, err)
		}
		return true
	})
	for _, f := range unwanted {
		if f.wantedBy == nil && f.round == nil {
			c.stir(f)
			for _, j := range f.jobs {
				c.resumeSettling(j)
			}
		}
	}
}

// claim adds jobs to a task's scope, and reports whether it may change their dataflows now.
// If not, they start nothing new until it has had its turn.
func (c *Coordinator) claim(t *task, jobs ...catalog.JobID) bool {
	t.scope = append(t.scope, jobs...)
	flows := c.flowsOf(t.scope)
	busy := func(f *dataflow) bool { return f.round != nil || (f.wantedBy != nil && f.wantedBy != t) }
	if t.dryRun || !slices.ContainsFunc(flows, busy) {
		return true
	}
	for _, f := range flows {
		if f.wantedBy == nil {
			f.wantedBy = t
			c.queue.wanted = append(c.queue.wanted, f)
		}
	}
	return false
}

// flowsOf returns the dataflows of those of the jobs that still exist, each once.
func (c *Coordinator) flowsOf(jobs []catalog.JobID) []*dataflow {
	var flows []*dataflow
	seen := map[*dataflow]bool{}
	for _, id := range jobs {
		if j := c.job(id); j != nil && !seen[j.flow] {
			flows, seen[j.flow] = append(flows, j.flow), true
		}
	}
	return flows
}

// record adds a task's receipt and events to the edits that carry it out, so that all are stored or none.
func (c *Coordinator) record(t *task) {
	t.recorded, t.outcome.Revision = true, uint64(c.head.Header().Revision)
	c.effects.Tally.addMoves(t.outcome.GetFragments())
	if t.id != "" {
		answer, _ := proto.MarshalOptions{Deterministic: true}.Marshal(t.outcome) // all its text is valid UTF-8
		c.head.PutReceipt(&catalog.Receipt{ID: t.id, Digest: t.digest, Time: c.now, Answer: answer})
	}
	if t.kind != "" {
		for _, j := range t.outcome.GetJobs() {
			c.logf(t.kind, j.GetName(), "%s", summarize(t.outcome.GetFragments(), j.GetName()))
		}
	}
}

// answer ends a task, once all that its answer rests on is durable. That goes for refusals too.
func (c *Coordinator) answer(t *task, err error) {
	if t.done != nil {
		t.done(err)
	}
	outcome := t.outcome
	if err != nil {
		outcome = nil
	}
	c.whenDurable(func() {
		if c.queue.byID[t.id] == t {
			delete(c.queue.byID, t.id)
		}
		for _, caller := range t.callers {
			delete(c.queue.byCaller, caller)
			c.effects.Answers = append(c.effects.Answers, Answer{Caller: caller, Outcome: outcome, Err: err})
		}
	})
}

func (t *task) warn(warning string) {
	t.outcome.Warnings = append(t.outcome.Warnings, strings.ToValidUTF8(warning, "?"))
}
