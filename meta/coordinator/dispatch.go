package coordinator

import (
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// dispatch begins a request. It returns a refusal, errNotYet, or nil if the task will be answered.
func (c *Coordinator) dispatch(t *task) error {
	t.outcome.Revision = uint64(c.head.Header().Revision)
	switch r := t.request.(type) {
	case *metadv1.CreateJobRequest:
		return c.createJob(t, r)
	case *metadv1.UpdateJobRequest:
		return c.updateJob(t, r)
	case *metadv1.DropJobRequest:
		return c.dropJob(t, r)
	case *metadv1.SuspendJobRequest:
		return c.suspendJob(t, r)
	case *metadv1.ResumeJobRequest:
		return c.resumeJob(t, r)
	case *metadv1.RestartJobRequest:
		return c.restartJob(t, r)
	case *metadv1.RescheduleRequest:
		return c.reschedule(t, r)
	case *metadv1.ScaleJobRequest:
		return c.scaleJob(t, r)
	case *metadv1.RebalanceRequest:
		return c.rebalance(t, r)
	case *metadv1.CordonWorkersRequest:
		return c.markWorkers(t, r.GetWorkers(), "worker_cordoned", func(w *catalog.Worker) { w.Cordoned = true })
	case *metadv1.DrainWorkersRequest:
		return c.markWorkers(t, r.GetWorkers(), "worker_draining", func(w *catalog.Worker) { w.Cordoned, w.Drained = true, true })
	case *metadv1.UncordonWorkersRequest:
		return c.markWorkers(t, r.GetWorkers(), "worker_uncordoned", func(w *catalog.Worker) { w.Cordoned, w.Drained = false, false })
	case *metadv1.RemoveWorkersRequest:
		return c.removeWorkers(t, r.GetWorkers())
	case *metadv1.ConfirmBackupRequest:
		return c.confirmBackup(t, r.GetBackup())
	default:
		return catalog.Refuse(catalog.ErrInvalid, "", "%s is not a request for a change", proto.MessageName(r))
	}
}

// findJob resolves a name or id. A job that is being created is waited for, as it may come to nothing.
func (c *Coordinator) findJob(t *task, ref string) (*catalog.Job, error) {
	if id, creating := c.creating[ref]; creating && !c.claim(t, id) {
		return nil, errNotYet
	}
	return c.head.FindJob(ref)
}

// claimJob resolves a name or id once the job's dataflow is the task's to change.
func (c *Coordinator) claimJob(t *task, ref string) (*catalog.Job, error) {
	j, err := c.findJob(t, ref)
	if err == nil && !c.claim(t, j.ID) {
		return nil, errNotYet
	}
	return j, err
}

// standAside leaves a task in the queue while a dataflow is due up, without keeping it from being rebuilt.
func (t *task) standAside(f *dataflow) error {
	t.scope, t.asideFor = nil, f
	return errNotYet
}
