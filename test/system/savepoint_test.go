package system

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

// A history is a word count whose input the test writes by hand, since its output will have repeats.
type history struct {
	*harness.Cluster
	t      *testing.T
	nodes  []*harness.Process
	random *rand.Rand
	fed    wordcount.Counts
	// undone are the spans of epochs, ends excluded, whose output a rollback or a clone has made again.
	undone [][2]uint64
}

func startHistory(t *testing.T) *history {
	t.Parallel()
	c := harness.NewCluster(t, 1, "--worker-timeout=15s") // A dropped job's state is deleted at the next heartbeat.
	h := &history{Cluster: c, t: t, random: rand.New(rand.NewPCG(1, 1)), fed: wordcount.Counts{}}
	h.nodes = []*harness.Process{c.Compute("w1"), c.Compute("w2")}
	require.NoError(t, os.Mkdir(filepath.Join(c.FilesRoot, "input"), 0o700))
	h.Create(followingCount(job, "output"))
	return h
}

func followingCount(name, output string) *metadv1.JobSpec {
	spec := wordcount.Spec("files", `{"path": "input", "follow": true, "rate": 500}`)
	spec.Name, spec.Fragments[3].Config = name, fmt.Appendf(nil, `{"path": %q}`, output)
	return spec
}

// feed writes a few files, and returns once the job has begun on them, so that some are half read.
func (h *history) feed() {
	before := h.lines("output")
	for range 5 {
		var text strings.Builder
		for range 150 {
			fmt.Fprintf(&text, "w%d w%d\n", h.random.IntN(500), h.random.IntN(500))
		}
		h.fed.Add(text.String())
		draft := filepath.Join(h.FilesRoot, "draft")
		require.NoError(h.t, os.WriteFile(draft, []byte(text.String()), 0o600))
		require.NoError(h.t, os.Rename(draft, filepath.Join(h.FilesRoot, "input", fmt.Sprintf("%016x", h.random.Uint64()))))
	}
	await.That(h.t, "more output is published", func() bool { return h.lines("output") > before })
}

func (h *history) lines(folder string) int {
	lines, err := wordcount.Lines(filepath.Join(h.FilesRoot, folder))
	require.NoError(h.t, err)
	return len(lines)
}

func (h *history) save(name string) (epoch uint64) {
	h.Metad("savepoint", "create", job, name)
	savepoint, err := h.Savepoints.GetSavepoint(h.Ctx(), &metadv1.GetSavepointRequest{Name: name})
	require.NoError(h.t, err)
	return savepoint.GetEpoch()
}

// inBackground makes a request, and returns what waits for its success.
func (h *history) inBackground(request func() (*metadv1.Outcome, error)) (wait func()) {
	done := make(chan error, 1)
	go func() {
		_, err := request()
		done <- err
	}()
	return func() { require.NoError(h.t, await.Value(h.t, "the request is answered", done)) }
}

// requireExact gathers the output that stands in the folder "all", and checks every count in it.
func (h *history) requireExact(name string, folders ...string) {
	all := filepath.Join(h.FilesRoot, "all")
	require.NoError(h.t, os.Mkdir(all, 0o700))
	gather := func() {
		for _, folder := range folders {
			files, _ := filepath.Glob(filepath.Join(h.FilesRoot, folder, "*.out"))
			for _, file := range files {
				if folder != "output" || h.stands(file) {
					_ = os.Link(file, filepath.Join(all, filepath.Base(file))) // most are there already
				}
			}
		}
	}
	await.That(h.t, "a line is published for every word of the input", func() bool {
		gather()
		return h.lines("all") >= h.fed.Total()
	})
	h.Metad("job", "suspend", name)
	gather()
	require.NoError(h.t, wordcount.Check(all, h.fed))
}

func (h *history) stands(file string) bool {
	parts := strings.Split(file, "-")
	epoch, err := strconv.ParseUint(parts[len(parts)-2], 10, 64)
	require.NoError(h.t, err)
	for _, span := range h.undone {
		if span[0] < epoch && epoch < span[1] {
			return false
		}
	}
	return true
}

func TestARolledBackWordCountGoesOnExactlyWhateverIsKilled(t *testing.T) {
	h := startHistory(t)
	node, leader := h.nodes[1], h.Leader()
	for i, round := range []struct {
		victim *harness.Process
		// early has the victim die while the rollback waits for a frozen node, and not once it is stored.
		early, badRelease bool
	}{
		{node, true, false}, {leader, true, true}, {node, false, true}, {leader, false, false},
	} {
		name := fmt.Sprint("s", i)
		h.feed()
		saved := h.save(name)
		h.feed()
		if round.badRelease { // It loses the counts, and the fragment that had them.
			bad := followingCount(job, "bad")
			bad.Parallelism, bad.Fragments[2] = "3", &metadv1.FragmentSpec{Name: "skip"}
			bad.Edges[1].To, bad.Edges[2].From = "skip", "skip"
			h.Must(h.Jobs.UpdateJob(h.Ctx(), &metadv1.UpdateJobRequest{Spec: bad, AllowStateLoss: true}))
		} else {
			h.Reschedule(count + ":[w1:-1,w2:+1]")
		}

		if round.early {
			node.Freeze()
		}
		wait := h.inBackground(func() (*metadv1.Outcome, error) {
			return h.Savepoints.RollbackJob(h.Ctx(), &metadv1.RollbackJobRequest{Job: job, Savepoint: name, RequestId: name})
		})
		if round.early {
			h.Status() // so that the request has most likely arrived
		} else {
			await.That(t, "the rollback is stored", func() bool { return len(h.Events("job_rolled_back")) > i })
		}
		round.victim.Kill()
		round.victim.Restart()
		node.Thaw()
		wait()

		events := h.Events("job_rolled_back")
		require.Len(t, events, i+1)
		var epoch uint64
		_, err := fmt.Sscanf(events[i].GetMessage(), "to savepoint "+name+": epoch %d", &epoch)
		require.NoError(t, err)
		h.undone = append(h.undone, [2]uint64{saved, epoch})
		h.Metad("savepoint", "delete", name)
	}
	h.requireExact(job, "output")
}

func TestACloneGoesOnExactlyAndOutlivesItsOrigin(t *testing.T) {
	h := startHistory(t)
	h.feed()
	h.feed()
	h.undone = [][2]uint64{{h.save("s"), 1 << 63}}
	h.feed()
	origin := filepath.Join(h.StateDir, h.Status().GetClusterId(), fmt.Sprint(h.Fragment(count).GetId()))

	spec := followingCount("copy", "copy")
	spec.Parallelism = "3"
	h.nodes[1].Freeze()
	wait := h.inBackground(func() (*metadv1.Outcome, error) {
		return h.Jobs.CreateJob(h.Ctx(), &metadv1.CreateJobRequest{Spec: spec, FromSavepoint: "s", RequestId: "clone"})
	})
	await.That(t, "the clone is being created", func() bool { return strings.Contains(h.Metad("job", "list"), "copy") })
	leader := h.Leader()
	leader.Kill()
	leader.Restart()
	h.nodes[1].Thaw()
	wait()
	h.nodes[0].Kill()
	h.nodes[0].Restart()

	h.feed()
	h.Metad("job", "drop", job)
	require.Regexp(t, `s +\d+ .* wordcount \(dropped\)`, h.Metad("savepoint", "list"))
	require.DirExists(t, origin)
	h.Metad("savepoint", "delete", "s")
	await.That(t, "the origin's state is deleted", func() bool {
		_, err := os.Stat(origin)
		return os.IsNotExist(err)
	})
	for _, node := range h.nodes { // Their caches are temporary folders, so all state comes from the clone's own files.
		node.Kill()
		node.Restart()
	}
	h.AwaitCheckpoint("copy")
	h.requireExact("copy", "output", "copy")
}
