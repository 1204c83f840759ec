package api

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/compute/snapshot"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
)

const otherStorage = "its state storage is not the one that the other workers share"

func TestAnyEngineCanHaveItsStorageChecked(t *testing.T) {
	c := start(t, meta.Config{NoAutoScale: true})
	c.worker(compute.Config{Name: "A", Storage: snapshot.Storage(c.stateDir)}, idle{})
	c.Create(graph("j", "", "f"))
	missing := filepath.Join(t.TempDir(), "missing")
	for name, dir := range map[string]string{"shares": c.stateDir, "own": t.TempDir(), "missing": missing} {
		c.worker(compute.Config{Name: name, Storage: snapshot.Storage(dir)}, idle{})
	}
	c.refused(codes.FailedPrecondition, "worker own cannot run job j: "+otherStorage, c.rescheduling("j/f:[own:+1]"))
	c.refused(codes.FailedPrecondition, "worker missing cannot run job j: its state storage cannot be written", c.rescheduling("j/f:[missing:+1]"))
	c.Reschedule("j/f:[shares:+1]")
	c.requireNoRestart("j")
	_, err := os.Stat(missing)
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestANodeWithAStateFolderOfItsOwnIsTheOneThatRefuses(t *testing.T) {
	c := start(t, meta.Config{NoAutoScale: true})
	c.engines("A")
	load := c.startLoad()
	c.engineWith(engine.Config{Name: "B", StateDir: t.TempDir()})
	c.refused(codes.FailedPrecondition, "worker B cannot run job wordcount: "+otherStorage, c.rescheduling("wordcount/count:[B:+1]"))

	c.Must(c.Cluster.UncordonWorkers(c.Ctx(), &metadv1.UncordonWorkersRequest{Workers: []string{"B"}}))
	c.Create(graph("j", "", "f"))
	require.Equal(t, admin.Counts{"A": 2}, c.Counts("j/f"), "a new job starts without it")
	load.RequireExact(c.Admin)
	c.requireNoRestart("wordcount")
}
