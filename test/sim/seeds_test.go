package sim

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const defaultSeeds = "1-300"

var (
	seedsFlag = flag.String("seeds", defaultSeeds, "the seeds to run: N, or FIRST-LAST")
	traceFlag = flag.Bool("trace", false, "print all that happens; for one seed")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // a world is small and short-lived
	os.Exit(m.Run())
}

func TestSeeds(t *testing.T) {
	var first, last uint64
	if n, _ := fmt.Sscanf(*seedsFlag, "%d-%d", &first, &last); n == 1 {
		last = first
	}
	require.True(t, first > 0 && first <= last, "-seeds must be N or FIRST-LAST, counting from 1")
	if *traceFlag {
		require.Equal(t, first, last, "-trace needs one seed")
		require.Empty(t, simulate(first, honest, os.Stdout).audit.violations)
		return
	}

	const maxFailures = 20
	var mu sync.Mutex
	began, reached, passed, failed := time.Now(), map[string]int{}, 0, 0
	inParallel(first, last, func(seed uint64) bool {
		w := simulate(seed, honest, nil)
		mu.Lock()
		defer mu.Unlock()
		for what, n := range w.reached {
			reached[what] += n
		}
		if len(w.audit.violations) == 0 {
			passed++
		} else {
			failed++
			t.Errorf("seed %d: %v\nreplay: go test ./test/sim -run TestSeeds -seeds %d -trace", seed, w.audit.violations[0], seed)
		}
		return failed < maxFailures
	})
	for _, what := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%9d %s", reached[what], what)
	}
	t.Logf("%d seeds passed and %d failed in %v", passed, failed, time.Since(began).Round(ms))
	if *seedsFlag == defaultSeeds && failed == 0 {
		for _, what := range mustReach {
			require.Positive(t, reached[what], "no seed reached %q", what)
		}
	}
}

// inParallel runs the seeds on all cores, each of which goes on while run returns true.
func inParallel(first, last uint64, run func(seed uint64) bool) {
	var taken atomic.Uint64
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for {
				if seed := first + taken.Add(1) - 1; seed > last || !run(seed) {
					return
				}
			}
		})
	}
	wg.Wait()
}

// In these seeds, rollbacks of finished jobs race with other requests, or a plan is overtaken in a rare way.
func TestSeedsWithRareRaces(t *testing.T) {
	for _, seed := range []uint64{8847, 17147, 19414, 37369, 42075, 62536, 82522, 88923} {
		require.Empty(t, simulate(seed, honest, nil).audit.violations, "seed %d", seed)
	}
}

func TestSameSeedSameRun(t *testing.T) {
	var previous string
	for seed := range uint64(10) {
		var a, b bytes.Buffer
		traced := simulate(seed, honest, &a)
		simulate(seed, honest, &b)
		require.Equal(t, a.String(), b.String(), "seed %d", seed)
		require.NotEqual(t, previous, a.String())
		require.Equal(t, traced.reached, simulate(seed, honest, nil).reached, "tracing changes seed %d", seed)
		previous = a.String()
	}
}

// mustReach is what the default seeds must come to between them, or their passing would say little.
var mustReach = []string{
	"actor failed", "actor hung", "build failed", "build interrupted", "build stuck", "change aborted",
	"stream broken", "leader silent", "worker cut off", "zombie saved state",
	"dismissed: REASON_LEFT", "dismissed: REASON_REMOVED", "dismissed: REASON_SUPERSEDED",

	"election in mid-change", "barrier finished by the next leader", "leader frozen", "order from a deposed leader",
	"write fenced off", "write landed after its term", "write of unknown outcome",

	"answer lost", "call cancelled", "call retried", "warned of unpublished output", "fragment forgotten", "size of an epoch tallied",
	"applied: CreateJobRequest", "applied: UpdateJobRequest", "applied: DropJobRequest",
	"applied: SuspendJobRequest", "applied: ResumeJobRequest", "applied: RestartJobRequest",
	"applied: RescheduleRequest", "applied: ScaleJobRequest", "applied: RebalanceRequest",
	"applied: CordonWorkersRequest", "applied: DrainWorkersRequest", "applied: UncordonWorkersRequest",
	"applied: RemoveWorkersRequest", "refused: RescheduleRequest", "refused: RemoveWorkersRequest",

	"event: auto_scale", "event: drain", "event: reschedule_failed", "event: job_finished",
	"event: recovery", "event: recovery_blocked", "event: worker_lost", "event: worker_restarted", "event: worker_returned",
	"planned off the loop", "event: rebalance", "movement measured", "actors moved whole", "jobs joined", "jobs joined by no_shuffle",

	"event: auto_balance", "event: scale_by_load", "event: move", "refused: MoveRequest", "actors changed in a group balanced by load",

	"loss of state foreseen", "review failed",

	"vnodes arrived warm", "copy caught up", "copy failed", "copy given up", "copy stuck",

	"applied: CreateSavepointRequest", "applied: DeleteSavepointRequest", "applied: RollbackJobRequest", "refused: RollbackJobRequest",
	"applied: ConfirmBackupRequest", "applied: ResumeAllJobsRequest", "job created from a savepoint", "finished job rolled back",

	"event: experiment", "event: experiment_failed", "event: worker_avoided", "event: worker_cleared",
	"defect struck", "ran past a defect", "defect: a link is cut", "defect: a job fails everywhere",

	"split resumed", "split withdrawn", "finished split listed again", "listing failed", "source waited for its turn",
}
