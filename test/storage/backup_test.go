package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

func TestAWordCountMovesToAnExternalEtcdAndEndsExact(t *testing.T) {
	s := newSite(t)
	s.serve("data")
	s.compute("w1", "w2")
	load := wordcount.StartLoad(t, s.path("files"))
	spec := load.Spec()
	spec.Fragments[1].Config = hugeConfig
	s.Create(spec)
	load.AwaitProgress()
	s.suspend("wordcount")
	before, status := s.Job("wordcount"), s.Status()
	backup := result(s, &metadv1.Backup{}, "backup @/cluster.backup")
	require.Equal(t, map[uint32]uint64{before.GetId(): before.GetCommittedEpoch()}, backup.GetEpochs())
	info, err := os.Stat(s.path("cluster.backup"))
	require.NoError(t, err)
	require.EqualValues(t, info.Size(), backup.GetSizeBytes())
	s.daemon.Stop()

	etcd := harness.StartEtcd(t, 1, 0).URLs[0]
	restored := result(s, &metadv1.Restoration{}, "restore @/cluster.backup --etcd "+etcd)
	require.Greater(t, restored.GetTerm(), status.GetTerm()+1000)
	s.serve("", etcd)
	require.Equal(t, status.GetClusterId(), s.Status().GetClusterId())
	s.AwaitWorkerState("w1", active) // the same processes come back
	s.AwaitWorkerState("w2", active)
	s.resume("wordcount")
	load.AwaitProgress()
	load.RequireExact(s.Admin)
	require.Zero(t, s.Job("wordcount").GetRestarts())
}

// stateFiles returns a fragment's files of an epoch: a source's offsets, or a count's keyed state.
func (s *site) stateFiles(fragment *metadv1.Fragment, epoch string) (files []string) {
	for _, folder := range []string{".", "keyed"} {
		some, err := filepath.Glob(s.path(fmt.Sprintf("state/*/%d/%s/%s-*", fragment.GetId(), folder, epoch)))
		require.NoError(s.t, err)
		files = append(files, some...)
	}
	return files
}

// awaitSweep restarts a counter, which ends its chains of state, and waits until some are deleted.
func (s *site) awaitSweep(job string) {
	s.AwaitCheckpoint(job)
	restart := func() { s.Must(s.Jobs.RestartJob(s.Ctx(), &metadv1.RestartJobRequest{Job: job})) }
	restart()
	j := s.AwaitCheckpoint(job)
	restart()
	await.That(s.t, "old state is deleted", func() bool {
		epoch := fmt.Sprint(j.GetCommittedEpoch())
		return len(s.stateFiles(j.GetFragments()[0], epoch))+len(s.stateFiles(j.GetFragments()[2], epoch)) == 0
	})
}

func TestTheLatestBackupOutlivesWhateverTheClusterDoesNext(t *testing.T) {
	s := newSite(t)
	s.serve("data")
	s.compute("w1", "w2")
	for _, job := range []string{"kept", "dropped"} {
		s.Create(counter(job))
		s.awaitOutput(job)
	}
	s.metad(0, "backup @/cluster.backup")

	s.awaitOutput("kept")
	s.Reschedule("kept/count:[w1:-1,w2:+2]")
	s.drop("dropped")
	s.daemon.Restart()
	s.AwaitCheckpoint("kept")
	unfinished, err := s.Backups.CreateBackup(s.Ctx(), &metadv1.CreateBackupRequest{})
	require.NoError(t, err)
	_, err = unfinished.Recv()
	require.NoError(t, err)
	s.awaitSweep("kept")
	last := s.Job("kept").GetCommittedEpoch()
	s.daemon.Stop()

	require.Contains(t, s.metad(0, "restore @/cluster.backup --data-dir @/restored"), "kept, dropped")
	s.serve("restored")
	s.AwaitWorkerState("w1", active)
	s.AwaitWorkerState("w2", active)
	for _, job := range []string{"kept", "dropped"} {
		require.Equal(t, suspended, s.Job(job).GetState())
		s.unpublish(job, job)
		s.requireGoesOn(job)
		require.Greater(t, s.Job(job).GetCommittedEpoch(), last)
	}
}

func TestAJobWhoseStateALaterBackupHasFreedSaysSo(t *testing.T) {
	s := newSite(t)
	s.keepBackups = 1
	s.serve("data")
	s.compute("w1")
	for _, job := range []string{"kept", "dropped"} {
		s.Create(counter(job))
		s.awaitOutput(job)
	}
	s.metad(0, "backup @/old.backup")
	gone := s.Job("dropped").GetFragments()[2]
	s.drop("dropped")
	s.awaitSweep("kept")
	require.NotEmpty(t, s.stateFiles(gone, "*"))
	s.metad(0, "backup @/new.backup")
	s.awaitSweep("kept")
	s.daemon.Restart() // which looks at the tombstones at once
	await.That(t, "the dropped job's state is deleted", func() bool { return len(s.stateFiles(gone, "*")) == 0 })
	s.daemon.Stop()

	s.metad(0, "restore @/old.backup --data-dir @/restored")
	s.serve("restored")
	s.AwaitWorkerState("w1", active)
	for _, job := range []string{"kept", "dropped"} {
		epoch := s.Job(job).GetCommittedEpoch()
		require.Regexp(t, fmt.Sprintf("as of epoch %d is missing.*the backup of .* is too old", epoch), s.metad(1, "job resume "+job))
		j := s.AwaitJob(job, "says why", func(j *metadv1.Job) bool { return strings.Contains(j.GetLastError(), "is missing") })
		require.Equal(t, epoch, j.GetCommittedEpoch())
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	s := newSite(t)
	etcd := harness.StartEtcd(t, 1, 0)
	s.serve("", etcd.URLs[0])
	s.addSampleDump()
	s.metad(0, "backup @/good")
	good, err := os.ReadFile(s.path("good"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(s.path("cut"), good[:len(good)-1], 0o600))
	refused := func(code int, command, says string) {
		t.Helper()
		revision := func() int64 {
			resp, err := etcd.Client.Get(t.Context(), "any")
			require.NoError(t, err)
			return resp.Header.Revision
		}
		before := revision()
		require.Contains(t, s.metad(code, strings.ReplaceAll(command, "URL", etcd.URLs[0])), says)
		require.Equal(t, before, revision(), command)
		require.NoDirExists(t, s.path("new"))
	}
	await.That(t, "the daemon is listed", func() bool {
		resp, err := etcd.Client.Get(t.Context(), "/metad//_daemon/", clientv3.WithPrefix())
		return err == nil && resp.Count == 1
	})
	refused(1, "backup @/new/file", "no such file or directory")
	refused(1, "restore @/good --etcd URL", "in use by another metad, at "+s.addr)
	s.daemon.Stop()
	refused(1, "restore @/good --etcd URL", "not empty")
	refused(1, "migrate --from-dump @/dump.json --etcd URL", "not empty")
	refused(1, "restore @/cut --data-dir @/new", "damaged")
	refused(1, "restore @/dump.json --data-dir @/new", "not a metad backup")
	refused(1, "migrate --from-dump @/good --data-dir @/new", "not etcdctl's JSON")
	refused(1, "migrate --data-dir @/new", "no metad store")
	refused(1, "migrate --etcd URL --prefix /other", "no metad store")
	refused(2, "restore @/good", "give --data-dir or --etcd")
	refused(2, "migrate --data-dir @/new --etcd URL", "not both")
	refused(0, "migrate --etcd URL", "no step is due")
	refused(0, "migrate --from-dump @/dump.json --data-dir @/new --dry-run", "nothing was changed")

	_, err = etcd.Client.Put(t.Context(), "/metad//format", "999")
	require.NoError(t, err)
	refused(1, "migrate --etcd URL", "the store is in format 999")
	refused(1, "serve --etcd URL --listen 127.0.0.1:0 --http 127.0.0.1:0", "the store is in format 999")

	s.serve("data")
	refused(1, "restore @/good --data-dir @/data", "in use")
}
