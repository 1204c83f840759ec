package main

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
)

func measureLeader(b *bench) {
	c := b.largeCluster(DaemonConfig{CheckpointInterval: idle})
	shares := c.shares()
	var alone, crowded, adopted, bare samples
	for range b.few {
		serving, _ := c.changeLeader(shares, true)
		alone.add(serving.Seconds())
		serving, confirmed := c.changeLeader(shares, false)
		crowded.add(serving.Seconds())
		adopted.add(confirmed.Seconds())

		floor := c.startFloor(nil) // a new process, as the leader is
		bare.add(call[time.Duration](floor.child, "Bare.Load", None{}).Seconds())
		floor.stop()
	}
	c.checkUndisturbed()
	b.report(
		figure{"a new leader, from election to serving, against reading and unmarshalling", seconds, alone.median(), bare.median(), within(3)},
		figure{"the same while all workers redial, on the same cores", seconds, crowded.median(), bare.median(), within(3)},
		figure{what: "from election until all workers have confirmed all jobs", unit: seconds, ours: adopted.median()},
	)
}

// changeLeader returns the times from a new daemon's election until it answers, and until the workers
// have confirmed all shares to it. If it is to be alone, they cannot dial before it answers.
func (c *cluster) changeLeader(shares int, alone bool) (serving, confirmed time.Duration) {
	var confirmations atomic.Int64
	c.fleet.onMessage.Store(new(func(m proto.Message) {
		request, _ := m.(*metadv1.AttachRequest)
		for _, confirmation := range request.GetReport().GetConfirmations() {
			confirmations.Add(int64(len(confirmation.GetJobIds())))
		}
	}))
	defer c.fleet.onMessage.Store(nil)

	c.fleet.gate.Lock()
	open := sync.OnceFunc(c.fleet.gate.Unlock)
	defer open()
	if !alone {
		open()
	}
	c.stopDaemon()
	c.await(poll, func() bool { return !alone || int(c.fleet.gated.Load()) >= len(c.fleet.kill) })

	watcher, elections := clientv3.NewWatcher(c.store.Client), make(chan time.Time, 1)
	defer func() { _ = watcher.Close() }()
	seat := watcher.Watch(c.ctx, daemonPrefix+"_leader", clientv3.WithFilterDelete())
	go func() {
		<-seat
		elections <- time.Now()
	}()
	c.startDaemon()
	defer c.profile()()
	// The client would pause between its tries.
	conn := must(grpc.NewClient(c.config.Listen, plainText))
	defer func() { _ = conn.Close() }()
	c.await(time.Millisecond, func() bool {
		_, err := metadv1.NewClusterServiceClient(conn).GetStatus(c.ctx, &metadv1.GetStatusRequest{})
		return err == nil
	})
	elected := receive(c.bench, elections)
	serving = time.Since(elected)

	open()
	c.await(poll, func() bool { return int(confirmations.Load()) >= shares })
	return serving, time.Since(elected)
}

// A lastCommit notes the jobs that a Commit starts, and the time of the last.
type lastCommit struct {
	mu   sync.Mutex
	jobs map[compute.JobID]bool
	at   time.Time
}

func (f *fleet) noteCommits() *lastCommit {
	l := &lastCommit{jobs: map[compute.JobID]bool{}}
	f.onCommit.Store(new(func(commit compute.Commit) {
		if commit.Change == nil {
			return
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.jobs[commit.Change.After.Edges[0].ToJob], l.at = true, time.Now()
	}))
	return l
}

func (l *lastCommit) read() (jobs []compute.JobID, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.jobs)), l.at
}

// lose kills a worker. It returns the jobs that restarted, and when the last worker started its share of them.
func (c *cluster) lose(worker int) (jobs []compute.JobID, running time.Time) {
	commits := c.fleet.noteCommits()
	c.fleet.kill[worker]()
	// Asking the daemon would slow it, so that waits until the workers are quiet.
	c.await(10*poll, func() bool {
		_, last := commits.read()
		return !last.IsZero() && time.Since(last) > 10*poll && !slices.ContainsFunc(must(c.ListJobs(c.ctx)).GetJobs(), func(j *metadv1.Job) bool {
			return j.GetState() != metadv1.JobState_JOB_STATE_RUNNING
		})
	})
	return commits.read()
}

func measureLoss(b *bench) {
	c := b.largeCluster(DaemonConfig{CheckpointInterval: idle, WorkerTimeout: b.timeout})
	defer c.profile()()
	var ours, afresh samples
	for worker := range b.few { // One that was lost again and again would be avoided, and have no jobs to lose.
		jobs, running := c.lose(worker)
		ours.add(running.Sub(c.lastEvent("worker_lost")).Seconds())

		var specs []*metadv1.JobSpec
		for _, id := range jobs {
			name := must(c.GetJob(c.ctx, fmt.Sprint(id))).GetName()
			c.drop(name)
			specs = append(specs, c.job(name))
		}
		c.fleet.start(worker, fragments)
		c.awaitWorkers(b.workers)
		time.Sleep(b.round) // for the daemon to look over all jobs, as it does after a join
		commits, began := c.fleet.noteCommits(), time.Now()
		c.create(len(specs), specs...)
		_, running = commits.read()
		afresh.add(running.Sub(began).Seconds())
	}
	b.report(figure{"from a lost worker until all its jobs run, against creating them", seconds, ours.median(), afresh.median(), within(1)})
}

func measureMemory(b *bench) {
	c := b.largeCluster(DaemonConfig{CheckpointInterval: idle, WorkerTimeout: b.timeout})
	c.profile()()
	actors, heap, stored := float64(c.status().GetActors()), c.daemon.liveHeap(), c.store.size()
	peak := c.daemon.peakHeap(func() { c.lose(0) })
	b.report(
		figure{"the daemon's live heap, for each actor", bytes, heap / actors, 0, atMost(200)},
		figure{"stored keys and values, for each actor", bytes, stored / actors, 0, atMost(64)},
		figure{"the highest live heap while a worker is lost, against before", bytes, peak, heap, within(2)},
	)
}
