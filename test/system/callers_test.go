package system

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
)

// callers reschedule and read wordcount/count at once, each through a client of its own, and keep
// the history.
type callers struct {
	t       *testing.T
	began   time.Time
	changes atomic.Int64 // those that have succeeded
	stop    func()

	mu      sync.Mutex
	history []porcupine.Operation
	sent    []sentChange
}

type sentChange struct {
	request
	message *metadv1.RescheduleRequest
}

func startCallers(t *testing.T, addrs []string, n int) *callers {
	c := &callers{t: t, began: time.Now()}
	var running sync.WaitGroup
	var stopping atomic.Bool
	for id := range n {
		one := &caller{callers: c, id: id, client: admin.New(t, addrs...).Client, random: rand.New(rand.NewPCG(uint64(id), 0))}
		running.Go(func() {
			for !stopping.Load() && t.Context().Err() == nil {
				if err := one.act(); err != nil && t.Context().Err() == nil {
					t.Errorf("caller %d: %v", id, err)
					return
				}
			}
		})
	}
	c.stop = func() { stopping.Store(true); running.Wait() }
	t.Cleanup(c.stop)
	return c
}

// awaitChanges waits until n more reschedules have succeeded.
func (c *callers) awaitChanges(n int64) {
	c.t.Helper()
	goal := c.changes.Load() + n
	await.That(c.t, "reschedules succeed", func() bool { return c.changes.Load() >= goal || c.t.Failed() })
}

type caller struct {
	*callers
	id     int
	client *client.Client
	random *rand.Rand
}

// act looks at the job, and then asks for a change: a new one, or one that any caller has sent before.
func (c *caller) act() error {
	ctx, cancel := context.WithTimeout(c.t.Context(), await.Limit)
	defer cancel()
	time.Sleep(time.Duration(c.random.IntN(100)) * time.Millisecond) // leaves the job time to work

	called := time.Since(c.began)
	seen, err := c.client.GetJob(ctx, job)
	if err != nil {
		return errors.Wrap(err, "reading")
	}
	c.record(called, request{}, reply{revision: seen.GetRevision(), actors: actorIDs(countOf(seen))})

	change := c.choose(seen)
	called = time.Since(c.began)
	answer, err := c.send(ctx, change)
	if err != nil {
		return errors.Wrapf(err, "sending %v", change.message)
	}
	c.record(called, change.request, answer)
	return nil
}

func (c *caller) choose(seen *metadv1.Job) sentChange {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.sent) > 0 && c.random.IntN(5) == 0 {
		return c.sent[max(0, len(c.sent)-1-c.random.IntN(10))]
	}
	actors := countOf(seen).GetActors()
	change := sentChange{request: request{id: fmt.Sprint("request-", len(c.sent)), delta: +1}}
	plan := fmt.Sprintf("%s:[w%d:+1]", count, 1+c.random.IntN(3))
	if c.random.IntN(10) < len(actors) {
		change.delta, plan = -1, fmt.Sprintf("%s:[%d:-1]", count, actors[c.random.IntN(len(actors))].GetWorkerId())
	}
	if c.random.IntN(3) == 0 { // the source's splits move too
		plan += fmt.Sprintf("; %s:[w%d:-1,w%d:+1]", read, 1+len(c.sent)%3, 1+(len(c.sent)+1)%3)
	}
	change.message = &metadv1.RescheduleRequest{PlanText: plan, RequestId: change.id}
	if c.random.IntN(2) == 0 {
		change.seen, change.message.Revision = seen.GetRevision(), new(seen.GetRevision())
	}
	c.sent = append(c.sent, change)
	return change
}

// send has an answer for the history, since the client sends the same id until it has one.
func (c *caller) send(ctx context.Context, change sentChange) (reply, error) {
	outcome, err := c.client.Scale.Reschedule(ctx, change.message)
	switch code := status.Code(err); code {
	case codes.OK:
		c.changes.Add(1)
		i := slices.IndexFunc(outcome.GetFragments(), func(f *metadv1.FragmentChange) bool { return f.GetName() == count })
		if i < 0 {
			return reply{}, errors.Newf("the fragment has not changed: %v", outcome)
		}
		f := outcome.GetFragments()[i]
		return reply{revision: outcome.GetRevision(), actors: slices.Concat(f.GetAddedActors(), f.GetRemovedActors())}, nil
	case codes.Aborted, codes.InvalidArgument, codes.FailedPrecondition: // stale, no actor there, a lost worker
		return reply{code: code, revision: client.Detail(err).GetRevision()}, nil
	default:
		return reply{}, err
	}
}

func (c *caller) record(called time.Duration, in request, out reply) {
	returned := time.Since(c.began)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.history = append(c.history, porcupine.Operation{ClientId: c.id, Input: in, Output: out, Call: int64(called), Return: int64(returned)})
}

func countOf(j *metadv1.Job) *metadv1.Fragment {
	return j.GetFragments()[slices.IndexFunc(j.GetFragments(), func(f *metadv1.Fragment) bool { return f.GetName() == "count" })]
}

func actorIDs(f *metadv1.Fragment) (ids []uint32) {
	for _, actor := range f.GetActors() {
		ids = append(ids, actor.GetId())
	}
	slices.Sort(ids)
	return ids
}
