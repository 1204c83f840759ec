package api

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/snapshot"
	"github.com/metad/metad/meta"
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
