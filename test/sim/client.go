package sim

import (
	"fmt"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/reflect/protoreflect"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

// maxRetries bounds how often a client heeds a refusal that says to try again.
const maxRetries = 3

// A call is a client's request, which it sends under one id until it learns the outcome or gives up.
type call struct {
	*world
	id      catalog.RequestID
	request coordinator.Request
	// attempt is the one whose answer the client waits for, or 0.
	attempt coordinator.CallerID
	retries int
	// since is how many writes the store had taken when the client began.
	since int

	done    bool
	outcome *metadv1.Outcome
	err     error
	// refused says that the last answer has promised that nothing changed.
	refused bool
}

// ask gives a request an id, and sends it.
func (w *world) ask(request coordinator.Request) *call {
	c := &call{world: w, id: catalog.RequestID(fmt.Sprint("r", len(w.calls))), request: request, since: w.store.writes}
	m := request.ProtoReflect()
	m.Set(m.Descriptor().Fields().ByName("request_id"), protoreflect.ValueOfString(string(c.id)))
	w.calls, w.audit.byID[c.id] = append(w.calls, c), c
	c.send()
	return c
}

func (c *call) kind() string { return string(c.request.ProtoReflect().Descriptor().Name()) }

func (c *call) send() {
	l, id := c.leader, coordinator.CallerID(c.nextSerial())
	if l == nil || l.ended {
		c.after(c.upTo(100*ms), c.send)
		return
	}
	c.tracef("%s to %s: %s %v", c.id, l.name, c.kind(), c.request)
	c.attempt, c.refused, l.callers[id] = id, false, c
	l.do(func() { l.post(coordinator.Requested{Caller: id, Request: c.request}) })
	if c.strikes(c.weather.impatientClient) {
		c.after(c.delay(10*ms, hazard{oneIn: 3, upTo: 500 * ms}), func() { c.losePatience(l, id) })
	}
}

// losePatience stops waiting for an attempt, which the leader may or may not notice.
func (c *call) losePatience(l *leader, id coordinator.CallerID) {
	if c.attempt != id {
		return
	}
	if c.oneIn(2) {
		l.do(func() { l.post(coordinator.Cancelled{Caller: id}) })
	}
	if c.oneIn(4) {
		c.note("call cancelled", string(c.id))
		c.attempt, c.done = 0, true
	} else {
		c.retry(id)
	}
}

// retry gives up on an attempt, and makes another.
func (c *call) retry(id coordinator.CallerID) {
	if c.attempt == id {
		c.note("call retried", string(c.id))
		c.attempt = 0
		c.after(c.upTo(20*ms), c.send)
	}
}

func (c *call) answered(answer coordinator.Answer) {
	c.tracef("%s answered: %v %v", c.id, answer.Outcome, answer.Err)
	if c.attempt != answer.Caller {
		return
	}
	c.audit.answered(c, answer)
	switch {
	case c.strikes(c.weather.lostAnswer):
		c.note("answer lost", string(c.id))
		c.retry(c.attempt)
	case errors.Is(answer.Err, catalog.ErrRetry) && c.retries < maxRetries:
		c.retries++
		c.retry(c.attempt)
	default:
		c.attempt, c.done, c.outcome, c.err = 0, true, answer.Outcome, answer.Err
	}
}
