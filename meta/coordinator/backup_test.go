package coordinator

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// A pinRig is a coordinator with one job on one worker, which answers only when told to.
type pinRig struct {
	t       *testing.T
	c       *Coordinator
	now     time.Time
	records []catalog.Record
	session SessionID
	// orders are those that the worker has not answered, and heard is what bears on its state.
	orders []*metadv1.Item
	heard  []string
	// snapshot is the job as of the last one.
	snapshot *catalog.Job
}

func newPinRig(t *testing.T) *pinRig {
	r := &pinRig{t: t, now: time.Unix(1e9, 0)}
	r.elect()
	r.attach()
	r.step(Requested{Caller: 1, Request: &metadv1.CreateJobRequest{Spec: &metadv1.JobSpec{Name: "job", Fragments: []*metadv1.FragmentSpec{{Name: "a"}}}}})
	r.answerAll()
	r.heard = nil
	return r
}

func (r *pinRig) stored() *catalog.Catalog {
	c, err := catalog.LoadRecords(r.records)
	require.NoError(r.t, err)
	return c
}

func (r *pinRig) elect() {
	r.c = New(Config{ClusterID: "c", CheckpointInterval: time.Second, CheckpointTimeout: time.Hour, WorkerTimeout: time.Hour}, r.stored(), r.now)
	r.step()
}

func (r *pinRig) attach() {
	hello := &metadv1.Hello{ProtocolVersion: 1, Name: "w", Parallelism: 1, ProcessNonce: 1}
	if j := r.stored().Job(1); j != nil {
		hello.Jobs = []*metadv1.HostedJob{{JobId: 1, Run: uint64(j.Run), Epoch: uint64(j.Committed)}}
	}
	r.session++
	r.orders = nil
	r.step(Attached{r.session, hello})
}

func (r *pinRig) step(events ...Event) {
	effects := r.c.Step(r.now, events...)
	for _, answer := range effects.Answers {
		require.NoError(r.t, answer.Err)
	}
	for _, send := range effects.Sends {
		for _, item := range send.Message.GetStep().GetItems() {
			r.orders = append(r.orders, item)
			switch {
			case item.GetKeep() != nil:
				r.heard = append(r.heard, fmt.Sprint("keep ", item.GetKeep().GetEpochs()))
			case item.GetPrepare() != nil:
				r.heard = append(r.heard, fmt.Sprint("prepare ", item.GetPrepare().GetKeepEpochs()))
			case item.GetCommit() != nil, item.GetStart() != nil:
				r.heard = append(r.heard, "commit")
			}
		}
	}
	if effects.Store != nil {
		if r.records = effects.Store.Write().Apply(r.records); effects.Snapshot {
			r.snapshot = r.stored().Job(1)
		}
		r.step(Stored{})
	}
}

func (r *pinRig) answers() Event {
	report, job := &metadv1.Report{}, []uint32{1}
	for _, item := range r.orders {
		if p := item.GetPrepare(); p != nil {
			report.Prepared = append(report.Prepared, &metadv1.Prepared{ChangeId: p.GetChangeId(), JobId: 1})
		} else if b := item.GetBarrier(); b != nil {
			report.Acks = append(report.Acks, &metadv1.Ack{Epoch: b.GetEpoch(), JobIds: job})
		} else if epoch := item.GetCommit().GetEpoch() + item.GetStart().GetEpoch(); epoch != 0 {
			report.Confirmations = append(report.Confirmations, &metadv1.Confirmation{Epoch: epoch, JobIds: job})
		}
	}
	r.orders = nil
	return Reported{r.session, report}
}

func (r *pinRig) answerAll() {
	for len(r.orders) > 0 {
		r.step(r.answers())
	}
}

func (r *pinRig) beginCheckpoint() {
	r.now = r.now.Add(time.Second)
	r.step()
}

func (r *pinRig) requireHeard(want ...string) {
	r.t.Helper()
	r.answerAll()
	require.Equal(r.t, want, r.heard)
	r.heard = nil
}

func (r *pinRig) keep() string { return fmt.Sprint("keep ", r.snapshot.Keep) }

func TestThePinnedEpochIsTheSnapshotsEvenIfOneCommitsInTheSameStep(t *testing.T) {
	r := newPinRig(t)
	before := r.stored().Job(1).Committed
	r.beginCheckpoint()
	r.step(SnapshotWanted{}, r.answers())
	require.Greater(t, r.snapshot.Committed, before)
	require.Equal(t, []catalog.Epoch{r.snapshot.Committed}, r.snapshot.Keep)
}

func TestKeepComesOnceOnEachStreamBeforeAnyCommit(t *testing.T) {
	r := newPinRig(t)
	r.step(SnapshotWanted{})
	r.beginCheckpoint()
	r.requireHeard(r.keep(), "commit")
	r.beginCheckpoint()
	r.requireHeard("commit")

	r.attach()
	r.requireHeard(r.keep(), "commit")
	r.elect()
	r.attach()
	r.requireHeard(r.keep(), "commit")

	r.step(SnapshotWanted{})
	require.Len(t, r.snapshot.Keep, 2)
	r.step(Requested{Caller: 2, Request: &metadv1.ConfirmBackupRequest{Backup: &metadv1.Backup{ClusterId: "c", Epochs: map[uint32]uint64{1: uint64(r.snapshot.Committed)}}}})
	r.beginCheckpoint()
	r.requireHeard(fmt.Sprint("keep ", r.snapshot.Keep[1:]), "commit")
}

func TestAChangeInFlightKeepsThePinThatItsPrepareLacks(t *testing.T) {
	r := newPinRig(t)
	r.step(Requested{Caller: 2, Request: &metadv1.RescheduleRequest{PlanText: "job/a:[w:+1]"}})
	r.step(SnapshotWanted{})
	r.attach()
	r.requireHeard("prepare []", r.keep(), "commit", "prepare []", r.keep(), "commit")
	j := r.stored().Job(1)
	require.Len(t, j.Fragments[0].Layout.Actors(), 2)
	require.Equal(t, r.snapshot.Keep, j.Keep)
}

func TestARebuildInFlightLearnsThePinBeforeItStarts(t *testing.T) {
	r := newPinRig(t)
	r.step(Requested{Caller: 2, Request: &metadv1.RestartJobRequest{Job: "job"}})
	r.step(SnapshotWanted{})
	r.requireHeard("prepare []", r.keep(), "commit")
}
