package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

// copyWhileStopped kills the processes that own some folders, replaces others by copies of those, and starts them again.
func copyWhileStopped(t *testing.T, owners []*harness.Process, from, to []string) {
	for _, p := range owners {
		p.Kill()
	}
	for i := range from {
		require.NoError(t, os.RemoveAll(to[i]))
		require.NoError(t, os.CopyFS(to[i], os.DirFS(from[i])))
	}
	for _, p := range owners {
		p.Restart()
	}
}

func TestAnOldCopyOfTheStoreIsNoticedAndTheCountStaysExact(t *testing.T) {
	for name, daemons := range map[string]int{"the embedded store": 1, "etcd, under live daemons": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.NewCluster(t, daemons)
			owners, dirs := c.Daemons, []string{c.DataDir}
			if c.Etcd != nil {
				owners, dirs = c.Etcd.Members, c.Etcd.Dirs
			}
			var copies []string
			for range dirs {
				copies = append(copies, filepath.Join(t.TempDir(), "copy"))
			}
			workers := []*harness.Process{c.Compute("w1"), c.Compute("w2")}
			load := wordcount.StartLoad(t, c.FilesRoot)
			c.Create(load.Spec())
			load.AwaitProgress()
			copyWhileStopped(t, owners, dirs, copies)
			load.AwaitProgress()
			c.Reschedule("wordcount/count:[w1:-1,w2:+2]")
			load.AwaitProgress()
			before := c.Status()

			copyWhileStopped(t, owners, copies, dirs)
			job := c.AwaitState("wordcount", metadv1.JobState_JOB_STATE_SUSPENDED)
			require.Contains(t, job.GetLastError(), "the store went back in time")
			require.False(t, job.GetLastErrorPast())
			_, err := c.Scale.GetMapping(c.Ctx(), &metadv1.GetMappingRequest{Fragment: "wordcount/count"})
			require.Equal(t, codes.FailedPrecondition, status.Code(err), "%v", err)
			require.Regexp(t, "the store went back in time.*metad job resume", c.Metad("status"))
			require.Greater(t, c.Status().GetTerm(), before.GetTerm()+1000)
			require.Len(t, c.Events("store_rewound"), 1)
			for _, p := range workers {
				await.That(t, p.Name+" logs it", func() bool { return strings.Contains(p.Log(), "the store went back in time") })
			}
			var logs string
			for _, p := range c.Daemons {
				logs += p.Log()
			}
			require.Contains(t, logs, "store_rewound")

			c.Metad("job", "resume", "wordcount")
			load.AwaitProgress()
			load.RequireExact(c.Admin)
			require.NotContains(t, c.Metad("status"), "went back")
			c.Metad("mapping", "wordcount/count")
		})
	}
}
