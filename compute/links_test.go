package compute

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// These tests run in simulated time, with this worker timeout.
const workerTimeout = 5 * time.Second

// A rig is worker 1, whose engine does nothing but ping. The test plays metad.
type rig struct {
	*testing.T
	w *worker

	mu    sync.Mutex
	cut   map[workerslot.WorkerID]pingFault
	pings map[workerslot.WorkerID]int
}

type pingFault func(context.Context) error

func refuses(context.Context) error { return errors.New("refused") }

func mute(ctx context.Context) error {
	<-ctx.Done()
	return errors.New("no answer")
}

func (r *rig) Open(context.Context, *Host) (Job, error)       { return r, nil }
func (*rig) Forget(context.Context, string, FragmentID) error { return nil }
func (*rig) Prepare(context.Context, *Change) error           { return nil }
func (*rig) Abort()                                           {}
func (*rig) Barrier(context.Context, Barrier) error           { return nil }
func (*rig) Commit(context.Context, Commit) error             { return nil }

func (r *rig) Ping(ctx context.Context, peer Peer) error {
	r.mu.Lock()
	r.pings[peer.Worker]++
	fault := r.cut[peer.Worker]
	r.mu.Unlock()
	if fault == nil {
		return nil
	}
	return fault(ctx)
}

func withRig(t *testing.T, storage Storage, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, cut: map[workerslot.WorkerID]pingFault{}, pings: map[workerslot.WorkerID]int{}}
		log := slog.New(slog.DiscardHandler)
		r.w = newWorker(t.Context(), protocol.New(protocol.Config{}), r, newStorageCheck(t.Context(), storage, log), log)
		r.welcome(1)
		test(r)
	})
}

func (r *rig) welcome(term uint64) {
	r.w.update(func(m *protocol.Machine) {
		require.NoError(r, m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, ClusterId: "c", Term: term, WorkerId: 1}))
	})
	r.w.links.pinger.attached(term, workerTimeout*3/5)
}

func (r *rig) setFault(peer workerslot.WorkerID, fault pingFault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut[peer] = fault
}

// pingsIn returns how often each peer is pinged in the next d.
func (r *rig) pingsIn(d time.Duration) map[workerslot.WorkerID]int {
	counted := map[workerslot.WorkerID]int{}
	swap := func(next map[workerslot.WorkerID]int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.pings = next
	}
	swap(counted)
	time.Sleep(d)
	swap(map[workerslot.WorkerID]int{})
	return counted
}

// report waits for the next Report, or returns nil after a minute.
func (r *rig) report() (report *metadv1.Report, after time.Duration) {
	for began := time.Now(); report == nil && after < time.Minute; time.Sleep(time.Millisecond) {
		synctest.Wait()
		r.w.update(func(m *protocol.Machine) { report = m.Report() })
		after = time.Since(began)
	}
	return report, after
}

func (r *rig) send(item string) {
	step := &metadv1.Step{}
	require.NoError(r, prototext.Unmarshal([]byte(`items{`+item+`}`), step))
	r.w.update(func(m *protocol.Machine) { m.Step(step) })
}

// prepare sends a plan in which this worker sends to a fragment with actors on two given workers.
func (r *rig) prepare(job, change, workers, rest string) (*metadv1.Prepared, time.Duration) {
	r.send(`prepare{run:1 job_id:` + job + ` change_id:` + change + ` fragments{id:1} fragments{id:2} edges{from_fragment_id:1 to_fragment_id:2}
		layouts{fragment_id:1 actor_ids:1 worker_ids:1 run_lengths:2 run_actors:0}
		layouts{fragment_id:2 actor_ids:[2,3] worker_ids:[` + workers + `] run_lengths:[1,1] run_actors:[0,1]}` + rest + `}`)
	report, after := r.report()
	require.Len(r, report.GetPrepared(), 1)
	return report.GetPrepared()[0], after
}

func (r *rig) start(job, workers string) {
	prepared, _ := r.prepare(job, "1", workers, "")
	require.Empty(r, prepared.GetError())
	r.send(`start{change_id:1 epoch:5 job_id:` + job + `}`)
	report, _ := r.report()
	require.Len(r, report.GetConfirmations(), 1)
}

// requireTimeouts requires that a time is between two multiples of the worker timeout.
func (r *rig) requireTimeouts(d time.Duration, least, most float64) {
	r.Helper()
	require.GreaterOrEqual(r, float64(d)/float64(workerTimeout), least)
	require.LessOrEqual(r, float64(d)/float64(workerTimeout), most)
}

func TestAPrepareOutwaitsADeadPeerOnlyOnce(t *testing.T) {
	for _, fault := range []pingFault{refuses, mute, func(context.Context) error { panic("boom") }} {
		withRig(t, nil, func(r *rig) {
			r.setFault(2, fault)
			r.setFault(3, fault)
			prepared, after := r.prepare("1", "1", "3,2", "")
			require.Equal(r, []uint32{2, 3}, prepared.GetBlame().GetPeerIds())
			require.Regexp(r, `^cannot reach worker 2 at .* \(and 1 more of its peers\)$`, prepared.GetError())
			r.requireTimeouts(after, 1.25, 1.4)

			r.setFault(2, nil)
			prepared, after = r.prepare("1", "2", "3,2", "")
			require.Equal(r, []uint32{3}, prepared.GetBlame().GetPeerIds())
			r.requireTimeouts(after, 0.4, 0.45)

			r.setFault(2, fault)
			_, after = r.prepare("1", "3", "1,2", "")
			r.requireTimeouts(after, 1.25, 1.4) // It has answered since, so it may be dead now.
		})
	}
}

func TestAPreparePingsOnlyNewPeers(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.start("1", "1,2")
		r.setFault(2, mute)
		prepared, after := r.prepare("1", "2", "2,3", "")
		require.Empty(r, prepared.GetError())
		require.Zero(r, after)
	})
}

func TestACutLinkFailsTheJobsThatUseIt(t *testing.T) {
	for _, fault := range []pingFault{refuses, mute} {
		withRig(t, nil, func(r *rig) {
			r.start("1", "1,2")
			r.start("2", "2,3")
			r.start("3", "1,3")
			r.setFault(2, fault)
			report, after := r.report()
			r.requireTimeouts(after, 1.5, 1.8)
			var failed []uint32
			for _, failure := range report.GetFailures() {
				require.Equal(r, []uint32{2}, failure.GetBlame().GetPeerIds())
				failed = append(failed, failure.GetJobId())
			}
			require.ElementsMatch(r, []uint32{1, 2}, failed)
		})
	}
}

func TestAShortOutageFailsNothing(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.start("1", "1,2")
		for range 3 {
			r.setFault(2, mute)
			time.Sleep(workerTimeout)
			r.setFault(2, nil)
			time.Sleep(workerTimeout)
		}
		report, _ := r.report()
		require.Nil(r, report)
	})
}

func TestALinkIsBlamedOnlyOnceALeaderCouldHaveFoundThePeerDead(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.start("1", "1,2")
		r.setFault(2, refuses)
		r.w.links.pinger.detached()
		time.Sleep(10 * workerTimeout)
		r.welcome(2)
		time.Sleep(workerTimeout)
		r.welcome(3)
		report, after := r.report()
		require.Len(r, report.GetFailures(), 1)
		r.requireTimeouts(after, 1.5, 1.6)
	})
}

func TestAPauseGivesAPeerItsFullPatienceAgain(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.start("1", "1,2")
		r.setFault(2, refuses)
		time.Sleep(workerTimeout)
		woke := make(chan struct{})
		r.setFault(2, func(ctx context.Context) error {
			time.Sleep(workerTimeout) // To the pinger, this is a pause of its process.
			r.setFault(2, refuses)
			close(woke)
			return refuses(ctx)
		})
		<-woke
		report, after := r.report()
		require.Len(r, report.GetFailures(), 1)
		r.requireTimeouts(after, 1.5, 1.6)
	})
}

func TestAPeerIsPingedOnceForAllJobsAndOnlyWhileOneSendsToIt(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.start("1", "2,3")
		r.start("2", "1,2")
		require.Equal(r, map[workerslot.WorkerID]int{2: 5, 3: 5}, r.pingsIn(workerTimeout))

		r.prepare("1", "2", "1,4", "")
		for _, item := range []string{`barrier{epoch:6 previous_epoch:5 job_ids:1 change_id:2}`, `commit{epoch:6 job_ids:1 confirm:true}`} {
			r.send(item)
			r.report()
		}
		require.Equal(r, map[workerslot.WorkerID]int{2: 5, 4: 5}, r.pingsIn(workerTimeout))

		r.send(`stop{job_id:1}`)
		r.send(`stop{job_id:2}`)
		require.Empty(r, r.pingsIn(workerTimeout))
		r.w.links.mu.Lock()
		defer r.w.links.mu.Unlock()
		require.Empty(r, r.w.links.peersOf)
	})
}
