package system

import (
	"fmt"
	"os"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

// Each fault lasts until the cluster has got over it: reschedules succeed, and output is published.
func TestFaultsDuringReschedulesLeaveResultsExactAndRequestsLinearizable(t *testing.T) {
	s := start(t, 3, "6", shortTimeout, "--lease-ttl=2s")
	model := fragmentModel(actorIDs(s.Fragment(count)))
	callers := startCallers(t, s.Addrs, 3)
	carryOn := func() {
		callers.awaitChanges(6)
		s.awaitWork()
	}
	kill := func(victims ...*harness.Process) {
		outage(t, victims, (*harness.Process).Kill, carryOn, (*harness.Process).Restart)
	}
	freeze := func(victims ...*harness.Process) {
		outage(t, victims, (*harness.Process).Freeze, carryOn, (*harness.Process).Thaw)
	}

	for _, fault := range []func(){
		func() { kill(s.Leader()) },
		func() { freeze(s.w1) },
		func() { kill(s.Etcd.Leader()) },
		func() { freeze(s.Leader()) },
		func() { kill(s.w2) },
		func() { freeze(s.Etcd.Leader()) },
		func() { kill(s.Leader(), s.w3, s.Etcd.Leader()) },
	} {
		carryOn()
		fault()
		s.Etcd.AwaitWhole()
		s.awaitWorkers()
	}
	carryOn()
	callers.stop()
	s.requireExact()

	t.Logf("%d calls, %d terms, %d restarts", len(callers.history), s.Status().GetTerm(), s.Job(job).GetRestarts())
	requireLinearizable(t, model, callers.history)
}

func outage(t *testing.T, victims []*harness.Process, begin func(*harness.Process), during func(), end func(*harness.Process)) {
	for _, p := range victims {
		t.Log("down:", p.Name)
		begin(p)
	}
	during()
	for _, p := range victims {
		end(p)
	}
}

func requireLinearizable(t *testing.T, model porcupine.Model, history []porcupine.Operation) {
	result, info := porcupine.CheckOperationsVerbose(model, history, await.Limit)
	if result != porcupine.Ok {
		drawing := fmt.Sprintf("%s/metad-history-%d.html", os.TempDir(), os.Getpid())
		require.NoError(t, porcupine.VisualizePath(model, info, drawing))
		t.Fatalf("the history is %s; it is drawn in %s", result, drawing)
	}
}
