package coordinator

import (
	"fmt"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// ErrNotStarted marks the one error that is no refusal: the request is stored, and its job then failed to start.
var ErrNotStarted = errors.New("the job did not start")

func notStarted(failure string) error {
	return catalog.Refuse(ErrNotStarted, "the change stands, and a job that is recovering is tried again by itself: "+
		"mend the cause, or else update, suspend or drop the job", "%s", failure)
}

// answerWhenUp answers a recorded task once its job runs, or has failed to. Its receipt says so
// meanwhile, so that a retry under the next leader waits too.
func (c *Coordinator) answerWhenUp(t *task, j *job) {
	c.amendReceipt(t, j.id, "")
	j.waiters = append(j.waiters, t)
}

// rejoin takes up the retry of a request that an earlier leader stored, and left waiting for its job.
func (c *Coordinator) rejoin(t *task) error {
	if !c.claim(t, t.starting) { // it counts as up while it is being adopted
		return errNotYet
	}
	switch j := c.head.Job(t.starting); {
	case j == nil:
		c.conclude(t, "it was dropped before this leader saw it run")
	case j.State == catalog.Suspended:
		c.conclude(t, "it was stopped before this leader saw it run")
	case c.job(j.ID).flow.state == down:
		c.answerWhenUp(t, c.job(j.ID))
	default:
		c.conclude(t, "")
	}
	return nil
}

// releaseWaiters answers the requests that waited for a job to run. With no trouble, it does.
func (c *Coordinator) releaseWaiters(j *job, trouble string) {
	for _, t := range j.waiters {
		c.conclude(t, trouble)
	}
	j.waiters = nil
}

// conclude stores a waiter's answer, for its retries to get too, and gives it.
func (c *Coordinator) conclude(t *task, trouble string) {
	if trouble == "" {
		c.amendReceipt(t, 0, "")
		c.answer(t, nil)
		return
	}
	failure := fmt.Sprintf("%s, but the job did not start: %s", whatStands(t.request), clip(trouble))
	c.amendReceipt(t, 0, failure)
	c.answer(t, notStarted(failure))
}

func whatStands(request Request) string {
	switch request.(type) {
	case *metadv1.UpdateJobRequest:
		return "the update is stored"
	case *metadv1.ResumeJobRequest:
		return "the suspension is lifted"
	default:
		return "the old run is stopped"
	}
}

func (c *Coordinator) amendReceipt(t *task, starting catalog.JobID, failure string) {
	if receipt := c.head.Receipt(t.id); receipt != nil {
		next := *receipt
		next.Starting, next.Failure = starting, failure
		c.head.PutReceipt(&next)
	}
}
