package storage

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
	"github.com/metad/metad/test/metadtest"
)

const (
	running             = metadv1.JobState_JOB_STATE_RUNNING
	suspended, finished = metadv1.JobState_JOB_STATE_SUSPENDED, metadv1.JobState_JOB_STATE_FINISHED
	active, lost        = metadv1.WorkerState_WORKER_STATE_ACTIVE, metadv1.WorkerState_WORKER_STATE_LOST
)

func TestMain(m *testing.M) { harness.Main(m) }

// A site is a folder with an engine's state and files, on which one daemon after another works.
type site struct {
	*admin.Admin
	t      *testing.T
	dir    string
	addr   string
	daemon *metadtest.Server
	fussy  fussy
	stops  []func()
	// These are for later daemons. A worker is never lost unless a timeout is set.
	keepBackups   int
	workerTimeout time.Duration
}

func newSite(t *testing.T) *site {
	t.Parallel()
	harness.Binary(t) // now, or jobs would run on while it is built
	s := &site{t: t, dir: t.TempDir(), addr: harness.FreeAddr(t)}
	s.Admin = admin.New(t, s.addr)
	require.NoError(t, os.Mkdir(s.path("files"), 0o700))
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// serve starts a daemon on a data folder of the site, or on an etcd.
func (s *site) serve(dataDir string, etcd ...string) {
	s.daemon = metadtest.Start(s.t, meta.Config{
		Listen: s.addr, HTTP: harness.FreeAddr(s.t), DataDir: s.path(dataDir), Etcd: etcd, LeaseTTL: time.Hour,
		KeepBackups: s.keepBackups, WorkerTimeout: cmp.Or(s.workerTimeout, time.Hour),
	})
}

func (s *site) compute(names ...string) {
	for _, name := range names {
		s.computeAs(engine.Config{Name: name})
	}
}

func (s *site) computeAs(config engine.Config) (kill func()) {
	before := s.Worker(config.Name).GetIncarnation()
	config.Addrs, config.Parallelism, config.StateDir, config.FilesRoot = []string{s.addr}, 2, cmp.Or(config.StateDir, s.path("state")), s.path("files")
	config.Sources = map[string]engine.NewSource{"choosy": newChoosy, "fussy": s.fussy.build}
	config.Logger = slog.New(slog.DiscardHandler)
	ctx, cancel := context.WithCancel(s.t.Context())
	var node sync.WaitGroup
	node.Go(func() { assert.NoError(s.t, engine.Run(ctx, config)) })
	s.t.Cleanup(node.Wait)
	s.stops = append(s.stops, cancel, node.Wait)
	s.AwaitWorker(config.Name, "has registered", func(w *metadv1.Worker) bool { return w.GetIncarnation() > before })
	return func() { cancel(); node.Wait() }
}

// stopAll stops the daemon first, so that it stores nothing of the workers' end.
func (s *site) stopAll() {
	s.daemon.Stop()
	for _, stop := range s.stops {
		stop()
	}
	s.stops = nil
}

// metad runs a command in which @ stands for the site's folder, and returns all that it printed.
func (s *site) metad(code int, command string) string {
	s.t.Helper()
	args := strings.Fields(command)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "@", s.dir)
	}
	p := harness.Start(s.t, args[0], slices.Concat([]string{harness.Binary(s.t)}, args), "METAD_ADDR="+s.addr)
	require.Equal(s.t, code, p.Wait(), "metad %s\n%s", command, p.Log())
	if code != 0 {
		require.Regexp(s.t, `^error: .+\nhint: .+`, p.Log())
	}
	return p.Log()
}

func result[M proto.Message](s *site, m M, command string) M {
	s.t.Helper()
	require.NoError(s.t, protojson.Unmarshal([]byte(s.metad(0, command+" -o json")), m))
	return m
}

func (s *site) suspend(job string) {
	s.t.Helper()
	s.Must(s.Jobs.SuspendJob(s.Ctx(), &metadv1.SuspendJobRequest{Job: job}))
}

func (s *site) resume(job string) {
	s.t.Helper()
	require.Empty(s.t, s.Must(s.Jobs.ResumeJob(s.Ctx(), &metadv1.ResumeJobRequest{Job: job})).GetWarnings())
}

func (s *site) drop(job string) {
	s.t.Helper()
	s.Must(s.Jobs.DropJob(s.Ctx(), &metadv1.DropJobRequest{Job: job}))
}

// counter returns a job that counts numbers for ever, and publishes in the folder of its name.
func counter(name string) *metadv1.JobSpec {
	spec := wordcount.Spec("sequence", `{"splits": 3, "keys": 20, "rate": 500}`)
	spec.Name, spec.Fragments[3].Config = name, fmt.Appendf(nil, `{"path": %q}`, name)
	return spec
}

func (s *site) published(folder string) int {
	lines, err := wordcount.Lines(s.path("files/" + folder))
	require.NoError(s.t, err)
	return len(lines)
}

// awaitOutput waits until a counter has published more.
func (s *site) awaitOutput(job string) {
	s.t.Helper()
	before := s.published(job)
	s.AwaitJob(job, "publishes", func(*metadv1.Job) bool { return s.published(job) > before })
}

// requireGoesOn resumes a counter, and requires that no count is missing or there twice.
func (s *site) requireGoesOn(job string) {
	s.t.Helper()
	s.resume(job)
	s.awaitOutput(job)
	s.suspend(job)
	output, err := wordcount.Read(s.path("files/" + job))
	require.NoError(s.t, err)
	counts := wordcount.Counts{}
	for key, lines := range output {
		counts[key] = len(lines)
	}
	require.NoError(s.t, wordcount.Check(s.path("files/"+job), counts))
}

// unpublish deletes the output that came after a job's committed epoch, which the job is to repeat.
func (s *site) unpublish(job, folder string) {
	s.unpublishAfter(s.Job(job).GetCommittedEpoch(), folder)
}

func (s *site) unpublishAfter(epoch uint64, folder string) {
	committed := fmt.Sprintf("%020d", epoch)
	files, err := filepath.Glob(s.path("files/" + folder + "/*.out"))
	require.NoError(s.t, err)
	for _, file := range files {
		if parts := strings.Split(file, "-"); parts[len(parts)-2] > committed {
			require.NoError(s.t, os.Remove(file))
		}
	}
}
