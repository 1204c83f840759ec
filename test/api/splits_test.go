package api

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/wordcount"
)

func sequence(name, config string) *metadv1.FragmentSpec {
	return &metadv1.FragmentSpec{Name: name, Operator: "sequence", Source: true, Config: []byte(config)}
}

func (c *cluster) write(name, text string) {
	path, draft := filepath.Join(c.filesRoot, name), filepath.Join(c.filesRoot, "draft")
	require.NoError(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(c.t, os.WriteFile(draft, []byte(text), 0o600))
	require.NoError(c.t, os.Rename(draft, path))
}

func (c *cluster) requireCounts(want wordcount.Counts) {
	c.t.Helper()
	require.NoError(c.t, wordcount.Check(filepath.Join(c.filesRoot, "output"), want))
}

func TestSplitsComeInBatchesThroughEveryKindOfChange(t *testing.T) {
	c := start(t, meta.Config{})
	kills := c.engines("A", "B", "C")
	const splits, batch = 1001, 50
	spec := wordcount.Spec("sequence", fmt.Sprintf(`{"splits": %d, "records": 4, "rate": 400}`, splits))
	spec.SplitBatch = new(uint32(batch))
	c.Create(spec)

	for i, disturb := range []func(){
		func() {
			if _, err := c.rescheduling("wordcount/read:[A:-2,C:+1]")(); err != nil {
				require.ErrorContains(t, err, "has finished") // the job may outrun a slow test
			}
		},
		func() { kills[1](); c.engines("B") },
		c.server.Restart,
	} {
		c.AwaitJob("wordcount", "has read some more", func(job *metadv1.Job) bool {
			progress := job.GetSources()[0]
			require.LessOrEqual(t, int(progress.GetSplitsAssigned()), 4*batch, "the daemon holds a few batches only")
			return int(progress.GetSplitsFinished()) > 2*batch*i
		})
		disturb()
	}
	job := c.AwaitState("wordcount", finished)
	require.EqualValues(t, splits, job.GetSources()[0].GetSplitsFinished())
	c.requireCounts(wordcount.Counts{"0": splits, "1": splits, "2": splits, "3": splits})
	require.Len(t, c.Owners("wordcount/count"), 256)
	require.Equal(t, []int{0, 0, 0}, c.loads())
}

func TestAJobWithFewerSplitsThanActorsFinishes(t *testing.T) {
	for splits, want := range map[int]wordcount.Counts{0: {}, 2: {"0": 2}} {
		t.Run(fmt.Sprint(splits), func(t *testing.T) {
			c := start(t, meta.Config{})
			c.engines("A", "B", "C")
			c.Create(wordcount.Spec("sequence", fmt.Sprintf(`{"splits": %d, "records": 1}`, splits)))
			c.AwaitState("wordcount", finished)
			c.requireCounts(want)
		})
	}
}

func TestAPhasedJobFeedsItsSourcesInTurn(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A", "B")
	spec := wordcount.Spec("files", `{"path": "small"}`)
	spec.Deploy, spec.MaxConcurrent = metadv1.Deploy_DEPLOY_PHASED, new(uint32(1))
	spec.Fragments = append(spec.Fragments, sequence("large", `{"splits": 20, "records": 50, "keys": 1}`))
	spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: "large", To: "count"})
	c.Create(spec)

	// The first source cannot be listed until its folder is there, and so keeps its turn.
	c.AwaitJob("wordcount", "shows the missing path", func(job *metadv1.Job) bool { return strings.Contains(job.GetLastError(), "small") })
	c.Reschedule("wordcount/large:[A:+1]")
	c.server.Restart()
	sources := c.AwaitCheckpoint("wordcount").GetSources()
	require.Equal(t, metadv1.SourcePhase_SOURCE_PHASE_READING, sources[0].GetPhase())
	requireSame(t, &metadv1.SourceProgress{FragmentId: sources[1].GetFragmentId(), Name: "large", Phase: metadv1.SourcePhase_SOURCE_PHASE_WAITING}, sources[1])
	c.requireCounts(wordcount.Counts{})

	c.write("small", "0 1\n")
	c.AwaitState("wordcount", finished)
	c.requireCounts(wordcount.Counts{"0": 1001, "1": 1})
	c.requireNoRestart("wordcount")
}

func TestScalingOutMovesOnlyTheSplitsThatItMust(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A", "B")
	c.Create(wordcount.Spec("sequence", `{"splits": 8, "rate": 500}`))
	readers := func() map[string]uint32 {
		byID := map[string]uint32{}
		for _, actor := range c.Fragment("wordcount/read").GetActors() {
			for _, id := range actor.GetSplits() {
				byID[id] = actor.GetId()
			}
		}
		return byID
	}
	awaitMoreOfEachSplit := func() {
		next := fmt.Sprint(len(c.output("output")) + 5)
		c.AwaitJob("wordcount", "has read on in every split", func(*metadv1.Job) bool { return len(c.output("output")[next]) >= 8 })
	}
	awaitMoreOfEachSplit()
	before := readers()

	c.Must(c.scaling("wordcount", "8")())
	moved := 0
	for id, actor := range readers() {
		if before[id] != actor {
			moved++
		}
	}
	require.Equal(t, 4, moved)
	for _, actor := range c.Fragment("wordcount/read").GetActors() {
		require.Len(t, actor.GetSplits(), 1)
	}

	// A split that began again would give the first numbers a ninth time.
	awaitMoreOfEachSplit()
	c.suspend("wordcount", false)
	output := c.output("output")
	for n, last := 0, 8; n < len(output); n++ {
		counts := output[fmt.Sprint(n)]
		require.LessOrEqual(t, len(counts), last, "the number %d", n)
		require.Equal(t, []int{1, 2, 3, 4, 5, 6, 7, 8}[:len(counts)], counts, "the number %d", n)
		last = len(counts)
	}
	c.requireNoRestart("wordcount")
}

func TestOrdinaryFilesAreReadRight(t *testing.T) {
	c := start(t, meta.Config{})
	c.engines("A", "B")
	long := strings.Repeat("long ", mib)
	for name, text := range map[string]string{
		"windows.txt":          "crlf one\r\ncrlf two\r\n",
		"bom.txt":              "\uFEFFafter the mark\n",
		"unended.txt":          "ended\nunended",
		"empty.txt":            "",
		"gaps.txt":             "above\n\nbelow\n",
		"long.txt":             long + "\nafter the long one\n",
		"a/b/c/nested.txt":     "nested\n",
		"with spaces/ça va.md": "déjà vu\n",
	} {
		c.write("input/"+name, text)
	}
	spec := graph("copy", "", "read -> write")
	spec.Fragments[0] = &metadv1.FragmentSpec{Name: "read", Operator: "files", Source: true, Config: []byte(`{"path": "input"}`)}
	spec.Fragments[1] = &metadv1.FragmentSpec{Name: "write", Operator: "sink", Config: []byte(`{"path": "output"}`)}
	c.Create(spec)
	c.AwaitState("copy", finished)

	lines, err := wordcount.Lines(filepath.Join(c.filesRoot, "output"))
	require.NoError(t, err)
	if i := slices.Index(lines, long); i >= 0 {
		lines[i] = "the long one"
	}
	require.ElementsMatch(t, []string{
		"crlf one", "crlf two", "after the mark", "ended", "unended", "above", "", "below",
		"the long one", "after the long one", "nested", "déjà vu",
	}, lines)
}
