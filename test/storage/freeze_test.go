package storage

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/test/internal/wordcount"
)

var freeze = flag.Bool("freeze", false, "make the frozen store of the current format anew")

// hugeConfig says nothing, but is stored in parts.
var hugeConfig = []byte("{" + strings.Repeat(" ", 3<<20/2) + "}")

func frozenPath(format int) string { return fmt.Sprintf("testdata/format%d.zip", format) }

// zoned is the one worker with labels and a cap.
var zoned = engine.Config{Name: "w1", Labels: map[string]string{"zone": "a"}, MaxActors: 100}

func TestFreeze(t *testing.T) {
	if !*freeze {
		t.Skip("it rewrites testdata, and so needs -freeze")
	}
	s := newSite(t)
	s.beginFromABackup()
	s.addWorkers()
	s.addRewoundJob()
	s.addAvoidedWorkers()
	s.addStoppedJobs()
	s.addRunningJobs()
	s.metad(0, "backup @/cluster.backup")
	s.drop("dropped") // its state is held for the backup
	s.Must(s.Cluster.CordonWorkers(s.Ctx(), &metadv1.CordonWorkersRequest{Workers: []string{"w3"}}))
	release := s.addRestarts()
	s.AwaitCheckpoint("wordcount")
	s.daemon.Stop()
	release()
	s.stopAll()
	require.Less(t, s.published("output"), s.inputCounts().Total(), "the word count has ended too soon")

	s.serve("data")
	require.NoError(t, os.WriteFile(s.path("shown.json"), s.shown(), 0o600))
	s.daemon.Stop()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	require.NoError(t, w.AddFS(os.DirFS(s.dir)))
	require.NoError(t, w.Close())
	require.NoError(t, os.WriteFile(frozenPath(catalog.Format), archive.Bytes(), 0o644))
}

func (s *site) beginFromABackup() {
	s.serve("first")
	s.metad(0, "backup @/cluster.backup")
	s.daemon.Stop()
	require.NoError(s.t, os.RemoveAll(s.path("first")))
	s.metad(0, "restore @/cluster.backup --data-dir @/data")
	s.serve("data")
}

// addRewoundJob comes before the other jobs, since a store that goes back suspends them all.
func (s *site) addRewoundJob() {
	s.Must(s.Jobs.ApplyJobs(s.Ctx(), &metadv1.ApplyJobsRequest{Set: "frozen", Specs: []*metadv1.JobSpec{{
		Name: "rewound", Parallelism: "load", Balance: metadv1.Balance_BALANCE_LOAD, Hash: metadv1.Hash_HASH_MURMUR2,
		Autoscale: &metadv1.Autoscale{Min: proto.Uint32(2), Max: proto.Uint32(3), Target: proto.Float64(0.5), DownAfter: durationpb.New(time.Hour)},
		Fragments: []*metadv1.FragmentSpec{{Name: "idle"}},
	}}}))
	s.daemon.Stop()
	require.NoError(s.t, os.CopyFS(s.path("old"), os.DirFS(s.path("data"))))
	s.serve("data")
	s.Must(s.Jobs.RestartJob(s.Ctx(), &metadv1.RestartJobRequest{Job: "rewound"}))
	s.AwaitCheckpoint("rewound")
	s.daemon.Stop()
	require.NoError(s.t, errors.Join(os.RemoveAll(s.path("data")), os.Rename(s.path("old"), s.path("data"))))
	s.serve("data")
	s.AwaitState("rewound", suspended)
}

// addAvoidedWorkers leaves one that was avoided for getting lost, which takes a minute to expire, and one that a job avoids.
func (s *site) addAvoidedWorkers() {
	restartDaemon := func(workerTimeout time.Duration) {
		s.daemon.Stop()
		s.workerTimeout = workerTimeout
		s.serve("data")
	}
	cordon := func(name string) {
		s.Must(s.Cluster.CordonWorkers(s.Ctx(), &metadv1.CordonWorkersRequest{Workers: []string{name}}))
	}
	restartDaemon(2 * time.Second)
	for kill := s.computeAs(engine.Config{Name: "unsteady"}); s.Worker("unsteady").GetAvoided() == nil; kill = s.computeAs(engine.Config{Name: "unsteady"}) {
		kill()
		s.AwaitWorkerState("unsteady", lost)
	}
	cordon("unsteady")
	s.AwaitWorker("unsteady", "is no longer avoided", func(w *metadv1.Worker) bool { return w.GetAvoided() == nil })
	restartDaemon(0)

	s.Create(&metadv1.JobSpec{Name: "picky", Fragments: []*metadv1.FragmentSpec{{Name: "idle"}}})
	s.computeAs(engine.Config{Name: "stray", StateDir: s.t.TempDir()})
	s.AwaitWorker("stray", "is avoided", func(w *metadv1.Worker) bool { return w.GetAvoided() != nil })
	cordon("stray")
	s.suspend("picky")
}

func (s *site) addWorkers() {
	s.computeAs(zoned)
	s.compute("w2", "w3")
	leave := make(chan struct{})
	s.computeAs(engine.Config{Name: "gone", Leave: leave})
	s.Must(s.Cluster.DrainWorkers(s.Ctx(), &metadv1.DrainWorkersRequest{Workers: []string{"gone"}}))
	close(leave)
	s.AwaitWorkerState("gone", lost)
}

func (s *site) addStoppedJobs() {
	s.Create(&metadv1.JobSpec{
		Name: "finished", Vnodes: proto.Uint32(16), Parallelism: "2", Placement: zoned.Labels,
		Deploy: metadv1.Deploy_DEPLOY_PHASED, MaxConcurrent: proto.Uint32(1), SplitBatch: proto.Uint32(2),
		Fragments: []*metadv1.FragmentSpec{
			{Name: "first", Operator: "sequence", Source: true, Config: []byte(`{"splits": 3, "records": 1}`)},
			{Name: "second", Operator: "sequence", Source: true, Config: []byte(`{"splits": 1, "records": 1}`), Parallelism: "1"},
			{Name: "huge", Config: hugeConfig},
		},
	})
	s.AwaitState("finished", finished)

	numbers := counter("numbers")
	numbers.CheckpointInterval = durationpb.New(30 * time.Millisecond)
	s.Create(numbers)
	s.Create(&metadv1.JobSpec{
		Name:      "reader",
		Fragments: []*metadv1.FragmentSpec{{Name: "follower"}, {Name: "single"}, {Name: "all"}},
		Edges: []*metadv1.EdgeSpec{
			{From: "numbers/count", To: "follower", Type: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE},
			{From: "follower", To: "single", Type: metadv1.EdgeType_EDGE_TYPE_SIMPLE},
			{From: "single", To: "all", Type: metadv1.EdgeType_EDGE_TYPE_BROADCAST},
		},
	})
	s.awaitOutput("numbers")
	s.Reschedule("numbers/count:[w1:-1,w3:+2]")
	s.Must(s.Jobs.RestartJob(s.Ctx(), &metadv1.RestartJobRequest{Job: "numbers"}))
	s.awaitOutput("numbers")
	s.metad(0, "savepoint create numbers running") // only such a one knows the size of its state
	s.suspend("numbers")
	s.metad(0, "savepoint create numbers saved")
	s.metad(0, "job rollback numbers --to saved")
}

func (s *site) restartFussy(requestID string) error {
	_, err := s.Jobs.RestartJob(s.Ctx(), &metadv1.RestartJobRequest{Job: "fussy", RequestId: requestID})
	return err
}

// addRestarts leaves the receipts of a restart that has failed, and of one that hangs until release.
func (s *site) addRestarts() (release func()) {
	s.Create(&metadv1.JobSpec{Name: "fussy", Fragments: []*metadv1.FragmentSpec{{Name: "read", Operator: "fussy", Source: true}}})
	s.fussy.check.Store(new(func() error { return errors.New("not today") }))
	require.ErrorContains(s.t, s.restartFussy("failed"), "not today")
	s.fussy.check.Store(nil)
	s.AwaitState("fussy", running)

	released := make(chan error)
	s.fussy.check.Store(new(func() error { return <-released }))
	go func() { _ = s.restartFussy("waiting") }() // it is never answered
	s.AwaitState("fussy", metadv1.JobState_JOB_STATE_RECOVERING)
	return func() { close(released) }
}

func (s *site) addRunningJobs() {
	s.Create(&metadv1.JobSpec{
		Name: "choosy", CheckpointInterval: durationpb.New(time.Hour), // a checkpoint would forget the withdrawn split
		Fragments: []*metadv1.FragmentSpec{{Name: "read", Operator: "choosy", Source: true}},
	})
	s.AwaitJob("choosy", "has its splits", func(*metadv1.Job) bool { return len(s.splits("choosy")) > 0 })

	s.Create(counter("dropped"))
	s.awaitOutput("dropped")

	require.NoError(s.t, os.Mkdir(s.path("files/input"), 0o700))
	for file := range 24 {
		var text []byte
		for line := range 5 + 3*file {
			text = fmt.Appendf(text, "w%d w%d\n", line, file*line%97)
		}
		require.NoError(s.t, os.WriteFile(s.path(fmt.Sprintf("files/input/%02d é.txt", file)), text, 0o600))
	}
	spec := wordcount.Spec("files", `{"path": "input", "rate": 100}`)
	spec.SplitBatch = proto.Uint32(4) // so that the listing is half done too
	s.Create(spec)
	s.AwaitJob("wordcount", "is under way", func(*metadv1.Job) bool { return s.published("output") > 300 })
}
