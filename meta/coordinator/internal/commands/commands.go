// Package commands says what each kind of request means.
//
// A command is called when its task's turn comes, and again from the start each time that it returns
// requests.ErrNotYet, so it must change nothing before it has all that it needs. It then returns a
// refusal, or sees to it that the task ends.
package commands

import (
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/avoid"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/control"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/planning"
	"github.com/metad/metad/meta/coordinator/internal/requests"
	"github.com/metad/metad/meta/coordinator/internal/retain"
	"github.com/metad/metad/meta/coordinator/internal/warming"
)

// Commands carries out requests on these parts of the leader.
type Commands struct {
	Journal *journal.Journal
	Members *members.Registry
	Avoid   *avoid.List
	Pins    *retain.Pins
	Flows   *flow.Set
	Queue   *requests.Queue
	Planner *planning.Planner
	Control *control.Controller
	Clock   *clock.Clock
	Sizes   *warming.Moves

	loans loans
}

// Begin is the queue's handler.
func (c *Commands) Begin(t *requests.Task) error {
	t.Outcome.Revision = uint64(c.head().Header().Revision)
	switch r := t.Request.(type) {
	case *metadv1.CreateJobRequest:
		return c.createJob(t, r)
	case *metadv1.UpdateJobRequest:
		return c.updateJob(t, r)
	case *metadv1.ApplyJobsRequest:
		return c.rehearse(t, r)
	case *metadv1.DropJobRequest:
		return c.dropJob(t, r)
	case *metadv1.SuspendJobRequest:
		return c.suspendJob(t, r)
	case *metadv1.ResumeJobRequest:
		return c.resumeJob(t, r)
	case *metadv1.ResumeAllJobsRequest:
		return c.resumeAllJobs(t)
	case *metadv1.CreateSavepointRequest:
		return c.createSavepoint(t, r)
	case *metadv1.DeleteSavepointRequest:
		return c.deleteSavepoint(t, r)
	case *metadv1.RollbackJobRequest:
		return c.rollbackJob(t, r)
	case *metadv1.RestartJobRequest:
		return c.restartJob(t, r)
	case *metadv1.RescheduleRequest:
		return c.change(t, "reschedule", planning.Reschedule{Request: r})
	case *metadv1.MoveRequest:
		return c.change(t, "move", planning.Move{Request: r})
	case *metadv1.ScaleJobRequest:
		return c.scaleJob(t, r)
	case *metadv1.RebalanceRequest:
		return c.rebalance(t, r)
	case *metadv1.CordonWorkersRequest:
		return c.markWorkers(t, r.GetWorkers(), "worker_cordoned", func(w *catalog.Worker) { w.Cordoned = true })
	case *metadv1.DrainWorkersRequest:
		return c.drainWorkers(t, r)
	case *metadv1.UncordonWorkersRequest:
		return c.uncordonWorkers(t, r.GetWorkers())
	case *metadv1.RemoveWorkersRequest:
		return c.removeWorkers(t, r.GetWorkers())
	case *metadv1.ConfirmBackupRequest:
		return c.confirmBackup(t, r.GetBackup())
	default:
		return catalog.Refuse(catalog.ErrInvalid, "", "%s is not a request for a change", proto.MessageName(r))
	}
}

func (c *Commands) head() *catalog.Catalog { return c.Journal.Head() }

func (c *Commands) dataflowOf(j *catalog.Job) *flow.Dataflow { return c.Flows.Job(j.ID).Dataflow() }

// findJob resolves a name or id. A job that is being created is waited for, as it may come to nothing.
func (c *Commands) findJob(t *requests.Task, ref string) (*catalog.Job, error) {
	if id := c.Flows.Creating(ref); id != 0 && !t.Claim(id) {
		return nil, requests.ErrNotYet
	}
	return c.head().FindJob(ref)
}

// claimJob resolves a name or id once the job's dataflow is the task's to change.
func (c *Commands) claimJob(t *requests.Task, ref string) (*catalog.Job, error) {
	j, err := c.findJob(t, ref)
	if err == nil && !t.Claim(j.ID) {
		return nil, requests.ErrNotYet
	}
	return j, err
}

// change plans a request, and carries the plan out. Its events will be of this kind.
func (c *Commands) change(t *requests.Task, kind string, intent planning.Intent) error {
	proposal, err := c.Planner.Propose(t, intent)
	if err == nil {
		c.apply(t, kind, proposal)
	}
	return err
}

func (c *Commands) apply(t *requests.Task, kind string, proposal *planning.Proposal) {
	t.EventKind = kind
	c.Planner.Apply(t, proposal)
	if t.DryRun {
		return
	}
	for _, j := range proposal.Plan.Jobs {
		if proposal.Plan.Capped {
			c.Control.NoteCapped(j.ID)
		}
		// The controller may have missed the job when some worker came or went. And a job that starts from
		// a savepoint can use the workers that lack the capability "origin" once it runs.
		if proposal.Late || proposal.Saved != nil {
			c.Control.Review(j.ID)
		}
	}
}

func (c *Commands) confirmBackup(t *requests.Task, b *metadv1.Backup) error {
	if err := c.Pins.ConfirmBackup(b, t.By); err != nil {
		return err
	}
	t.Record()
	t.End(nil)
	return nil
}
