package requests

import (
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/flow"
	"github.com/metad/metad/meta/coordinator/internal/quote"
)

// ErrNotStarted marks the one error that is no refusal: the request is stored, and its job then failed to start.
var ErrNotStarted = errors.New("the job did not start")

func notStarted(failure string) error {
	return catalog.Refuse(ErrNotStarted, "the change stands, and a job that is recovering is tried again by itself: "+
		"mend the cause, or else update, suspend or drop the job", "%s", failure)
}

// EndOnceStarted ends a recorded task when a job runs, or has failed to. Its receipt says so
// meanwhile, so that a retry under the next leader waits too.
func (t *Task) EndOnceStarted(job catalog.JobID) {
	t.NoteStarting(job)
	t.queue.flows.Job(job).WatchStart(t)
}

// NoteStarting is the first half of EndOnceStarted, for a caller that will call StartEnded itself.
func (t *Task) NoteStarting(job catalog.JobID) { t.queue.receipts.amend(t, job, "") }

// resumeWaiting begins the retry of a request that an earlier leader stored, and left waiting for its job.
func (t *Task) resumeWaiting() error {
	if !t.Claim(t.starting) { // the job counts as up while it is being adopted, so wait for that to end
		return ErrNotYet
	}
	switch j := t.queue.journal.Head().Job(t.starting); {
	case j == nil:
		t.StartEnded("it was dropped before this leader saw it run")
	case j.State == catalog.Suspended:
		t.StartEnded("it was stopped before this leader saw it run")
	case t.queue.flows.Job(j.ID).Dataflow().State() == flow.Down:
		t.EndOnceStarted(j.ID)
	default:
		t.StartEnded("")
	}
	return nil
}

// StartEnded ends a task that waited for a job to start, and stores the answer for its retries.
func (t *Task) StartEnded(trouble string) {
	if trouble == "" {
		t.queue.receipts.amend(t, 0, "")
		t.End(nil)
		return
	}
	failure := fmt.Sprintf("%s, but the job did not start: %s", whatStands(t.Request), quote.Clip(trouble)) + t.doubtBackup()
	t.queue.receipts.amend(t, 0, failure)
	t.End(notStarted(failure))
}

// doubtBackup adds to the failure of a job that has not run since the cluster was restored. The store that
// was restored cannot know of the later backups for which its state was given up.
func (t *Task) doubtBackup() string {
	head := t.queue.journal.Head()
	for _, b := range slices.Backward(head.Backups()) {
		unmoved := func(named *metadv1.JobName) bool {
			j := head.Job(catalog.JobID(named.GetId()))
			return j != nil && j.Committed == b.Epochs[j.ID]
		}
		if b.Restored && slices.ContainsFunc(t.Outcome.GetJobs(), unmoved) {
			return fmt.Sprintf(". If state is missing, the backup of %s is too old: engines keep only that of the last --keep-backups, so restore a later one",
				b.Time.UTC().Format(time.RFC3339))
		}
	}
	return ""
}

func whatStands(request Request) string {
	switch request.(type) {
	case *metadv1.UpdateJobRequest:
		return "the update is stored"
	case *metadv1.RollbackJobRequest:
		return "the rollback is stored"
	case *metadv1.ResumeJobRequest, *metadv1.ResumeAllJobsRequest:
		return "the suspension is lifted"
	default:
		return "the old run is stopped"
	}
}
