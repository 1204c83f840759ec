package coordinator

import (
	"slices"
	"strings"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/recovery"
)

func (c *Coordinator) dropJob(t *task, r *metadv1.DropJobRequest) error {
	j, err := c.findJob(t, r.GetJob())
	if err != nil {
		return err
	}
	if !r.GetForce() && !c.claim(t, j.ID) {
		return errNotYet
	}
	if readers := c.head.Readers(j); len(readers) > 0 {
		return catalog.Refuse(catalog.ErrForbidden, "drop those first", "job %s is read by %s", j.Name, c.jobNames(readers))
	}
	f, err := c.flowToStop(t, j, r.GetForce(), "job "+j.Name+" was dropped by force")
	if err != nil {
		return err
	}
	drop := func() {
		t.actsOn(j)
		c.warnUnpublished(t, []*dataflow{f})
		c.head.DeleteJob(j.ID)
		c.record(t)
		how := "by request"
		if r.GetForce() {
			how = "by force"
		}
		c.logf("job_dropped", j.Name, "%s", how)
		f.retryNow(f.cause) // it may have been this job that kept the rest down
		c.regroup(f)
		c.capacityChanged(joinQuiet)
		c.answer(t, nil)
	}
	if f.live() {
		c.beginChange([]*dataflow{f}, &change{task: t, halt: &halt{jobs: []catalog.JobID{j.ID}, then: drop}})
	} else {
		drop()
	}
	return nil
}

func (c *Coordinator) suspendJob(t *task, r *metadv1.SuspendJobRequest) error {
	j, err := c.findJob(t, r.GetJob())
	if err != nil {
		return err
	}
	if !r.GetForce() && !c.claim(t, j.ID) {
		return errNotYet
	}
	if j.State != catalog.Running {
		return c.leaveAs(t, j, catalog.Suspended)
	}
	f, err := c.flowToStop(t, j, r.GetForce(), "job "+j.Name+" was suspended by force")
	if err != nil {
		return err
	}
	c.haltAll(t, []*dataflow{f}, nil, func() {
		c.warnUnpublished(t, []*dataflow{f})
		c.setState(t, f, catalog.Suspended, "job_suspended")
		c.answer(t, nil)
	})
	return nil
}

func (c *Coordinator) resumeJob(t *task, r *metadv1.ResumeJobRequest) error {
	j, err := c.claimJob(t, r.GetJob())
	if err != nil {
		return err
	}
	f := c.job(j.ID).flow
	switch {
	case f.dueUp():
		return t.standAside(f)
	case f.state == down:
		return catalog.Refuse(catalog.ErrForbidden, "it is tried again by itself, so mend the cause, or else update, suspend or drop it",
			"job %s is not suspended, but recovering: %s", j.Name, f.trouble())
	case j.State != catalog.Suspended:
		return c.leaveAs(t, j, catalog.Running)
	}
	if _, err := recovery.Plan(c.cluster(), f.jobIDs()); err != nil {
		return err
	}
	c.setState(t, f, catalog.Running, "job_resumed")
	c.answerWhenUp(t, c.job(j.ID))
	return nil
}

func (c *Coordinator) restartJob(t *task, r *metadv1.RestartJobRequest) error {
	j, err := c.findJob(t, r.GetJob())
	if err != nil {
		return err
	}
	if j.State == catalog.Suspended {
		return catalog.Refuse(catalog.ErrForbidden, "run it with: metad job resume "+j.Name, "job %s is suspended", j.Name)
	}
	if j.State == catalog.Finished {
		return hasFinished(j)
	}
	f, err := c.flowToStop(t, j, true, "job "+j.Name+" was restarted by request")
	if err != nil {
		return err
	}
	for _, id := range f.jobIDs() {
		t.actsOn(c.head.Job(id))
	}
	f.retryNow(f.cause)
	c.stir(f)
	c.record(t)
	c.answerWhenUp(t, c.job(j.ID))
	return nil
}

// flowToStop returns a job's dataflow once the task may stop it. With force, it is down by then.
func (c *Coordinator) flowToStop(t *task, j *catalog.Job, force bool, cause string) (*dataflow, error) {
	if force {
		why := fault{kind: Forced, cause: cause}
		if r := c.job(j.ID).flow.round; r.isTrial() {
			c.abandon(r, interrupted(why))
		}
		c.fail(c.job(j.ID).flow, why)
		if f := c.job(j.ID).flow; f.round != nil { // it is down, and held by a change to other dataflows
			c.claim(t, j.ID)
			return nil, errNotYet
		}
	}
	f := c.job(j.ID).flow
	if !force && f.mayPublishSoon() {
		return nil, t.standAside(f)
	}
	return f, nil
}

// mayPublishSoon reports whether a down dataflow has output that its next start is likely to publish.
func (f *dataflow) mayPublishSoon() bool { return f.dueUp() && !f.published }

// retryNow ends a down dataflow's back-off, after something was done about its trouble.
func (f *dataflow) retryNow(cause string) {
	if f.state == down {
		f.cause, f.faults, f.cutShort, f.retryAt = cause, 0, 0, time.Time{}
	}
}

// haltAll takes the dataflows down, at a checkpoint if they are running, and then calls then.
func (c *Coordinator) haltAll(t *task, flows []*dataflow, next *catalog.Job, then func()) {
	live := slices.DeleteFunc(slices.Clone(flows), func(f *dataflow) bool { return !f.live() })
	if len(live) == 0 {
		then()
		return
	}
	h := &halt{next: next, then: func() {
		for _, f := range live {
			c.takeDown(f, fault{})
		}
		then()
	}}
	for _, f := range live {
		h.jobs = append(h.jobs, f.jobIDs()...)
	}
	c.beginChange(flows, &change{task: t, halt: h})
}

func (c *Coordinator) warnUnpublished(t *task, flows []*dataflow) {
	for _, f := range flows {
		if f.state == down && !f.published {
			t.warn("output of the last checkpoint of " + c.jobNames(f.jobIDs()) + " may not have been published")
		}
	}
}

// setState suspends or resumes every job of a dataflow that is not running.
func (c *Coordinator) setState(t *task, f *dataflow, state catalog.State, event string) {
	var jobs []*catalog.Job
	for _, id := range f.jobIDs() {
		j := withState(c.head.Job(id), state)
		jobs = append(jobs, j)
		t.actsOn(j)
		c.logf(event, j.Name, "at epoch %d", j.Committed)
	}
	c.head.Revise(jobs...)
	c.record(t)
	c.regroup(f)
}

// leaveAs answers a request to put a job in a state that it cannot enter, or is in already.
func (c *Coordinator) leaveAs(t *task, j *catalog.Job, wanted catalog.State) error {
	if j.State != wanted {
		return hasFinished(j)
	}
	for _, id := range c.job(j.ID).flow.jobIDs() {
		t.actsOn(c.head.Job(id))
	}
	t.outcome.Notes = []string{"it already was; nothing has changed"}
	c.answer(t, nil)
	return nil
}

func hasFinished(j *catalog.Job) error {
	return catalog.Refuse(catalog.ErrForbidden, "to run it again, drop it and create it anew", "job %s has finished", j.Name)
}

func (c *Coordinator) jobNames(ids []catalog.JobID) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = c.head.Job(id).Name
	}
	return clip(strings.Join(names, ", "))
}
