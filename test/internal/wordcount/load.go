package wordcount

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
)

// An actor takes a fifth of a second over a file, so most changes find some files half read. The
// words are many enough to reach nearly every vnode, and few enough to come again and again.
const (
	linesPerSecond = 500
	linesPerFile   = 100
	wordsPerLine   = 4
	backlogFiles   = 10
	vocabulary     = 1000
)

// Spec returns the job "wordcount": read, words, count and write. Read is the given source, and
// write publishes in the folder output.
func Spec(operator, config string) *metadv1.JobSpec {
	return &metadv1.JobSpec{
		Name: "wordcount",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "read", Operator: operator, Source: true, Config: []byte(config)},
			{Name: "words", Operator: "words"},
			{Name: "count", Operator: "count"},
			{Name: "write", Operator: "sink", Config: []byte(`{"path": "output"}`)},
		},
		Edges: []*metadv1.EdgeSpec{
			{From: "read", To: "words", Type: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE},
			{From: "words", To: "count", Type: metadv1.EdgeType_EDGE_TYPE_HASH},
			{From: "count", To: "write", Type: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE},
		},
	}
}

// A Load writes input files, and stays a few of them ahead of the published output.
type Load struct {
	// Output is the folder in which the job publishes.
	Output string

	tb   testing.TB
	root string
	stop func()

	files     int
	random    *rand.Rand
	fed       Counts
	seen      map[string]bool
	published atomic.Int64
}

// StartLoad starts to write in the folder input, under the compute nodes' files root.
func StartLoad(tb testing.TB, filesRoot string) *Load {
	tb.Helper()
	require.NoError(tb, os.Mkdir(filepath.Join(filesRoot, "input"), 0o700))
	l := &Load{
		Output: filepath.Join(filesRoot, "output"), tb: tb, root: filesRoot,
		random: rand.New(rand.NewPCG(1, 1)), fed: Counts{}, seen: map[string]bool{},
	}
	ctx, cancel := context.WithCancel(tb.Context())
	var feeder sync.WaitGroup
	feeder.Go(func() {
		if err := l.feed(ctx); err != nil {
			tb.Errorf("feeding the word count: %v", err)
		}
	})
	l.stop = func() { cancel(); feeder.Wait() }
	tb.Cleanup(l.stop)
	return l
}

// Spec returns the job that reads the load.
func (l *Load) Spec() *metadv1.JobSpec {
	return Spec("files", fmt.Sprintf(`{"path": "input", "follow": true, "rate": %d}`, linesPerSecond))
}

// AwaitProgress waits until more output has been published.
func (l *Load) AwaitProgress() {
	l.tb.Helper()
	before := l.published.Load()
	await.That(l.tb, "more output is published", func() bool { return l.published.Load() > before })
}

// RequireExact ends the input, lets the job read it all, suspends the job so that nothing more can
// come, and checks every count. It returns the counts.
func (l *Load) RequireExact(a *admin.Admin) Counts {
	l.tb.Helper()
	l.stop()
	// A file that is listed again finishes again, so the job's own count of them tells nothing.
	await.That(l.tb, "a line is published for every word of the input", func() bool {
		require.NoError(l.tb, l.tally())
		return l.published.Load() >= int64(l.fed.Total())
	})
	a.Must(a.Jobs.SuspendJob(a.Ctx(), &metadv1.SuspendJobRequest{Job: "wordcount"}))
	require.NoError(l.tb, Check(l.Output, l.fed))
	return l.fed
}

func (l *Load) feed(ctx context.Context) error {
	for {
		if err := l.tally(); err != nil {
			return err
		}
		for read := int(l.published.Load()) / (linesPerFile * wordsPerLine); l.files < read+backlogFiles; l.files++ {
			if err := l.writeFile(); err != nil {
				return err
			}
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return nil
		}
	}
}

func (l *Load) tally() error {
	lines, err := newLines(l.Output, l.seen)
	l.published.Add(int64(len(lines)))
	return err
}

// writeFile gives the file a random name, so that it often sorts before those that have been read.
func (l *Load) writeFile() error {
	var text strings.Builder
	for range linesPerFile {
		for range wordsPerLine {
			fmt.Fprintf(&text, "w%d ", l.random.IntN(vocabulary))
		}
		text.WriteByte('\n')
	}
	l.fed.Add(text.String())
	draft := filepath.Join(l.root, "draft")
	if err := os.WriteFile(draft, []byte(text.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(l.root, "input", fmt.Sprintf("%016x.txt", l.random.Uint64())))
}
