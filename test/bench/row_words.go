package main

import (
	"bufio"
	"context"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
)

// textFiles is one for each actor of the source.
const textFiles = 6

// measureWords times an unthrottled word count, from its creation until its last line is published.
func measureWords(b *bench) {
	dir := b.folder()
	words := writeGoSource(filepath.Join(dir, "in"), b.words)
	c := b.startCluster(DaemonConfig{DataDir: b.folder()})
	var all nodes
	for i := range 3 {
		all = append(all, c.spawn())
		all[i].calls.Go("Counter.Run", NodeConfig{Daemon: c.config.Listen, Name: workerName(i), Dir: dir}, new(None), nil)
	}
	c.awaitWorkers(3)
	if b.profiles != "" {
		path := filepath.Join(b.profiles, "words-node")
		check(os.MkdirAll(b.profiles, 0o777))
		call[None](all[0], "Process.StartProfile", path)
		defer call[None](all[0], "Process.StopProfile", path)
	}

	operators := [2]string{"count", "own_count"}
	var plain, plainCPU samples
	var times, cpu [2]samples
	for i := range b.few {
		before := cpuSeconds()
		plain.time(func() { countInOneGoroutine(dir) })
		plainCPU.add(cpuSeconds() - before)
		want := takeOutput(dir)
		for j := range operators {
			// They take turns to be first, since a job also pays for the compactions that the one before has left.
			which := (i + j) % len(operators)
			before = all.cpuSeconds()
			times[which].time(func() {
				c.create(1, wordCount(operators[which]))
				must(c.WaitJob(b.ctx, "j", metadv1.JobState_JOB_STATE_FINISHED, nil))
			})
			cpu[which].add(all.cpuSeconds() - before)
			c.checkUndisturbed()
			c.drop("j")
			if got := takeOutput(dir); got != want {
				check(errors.Newf("%s wrote %d bytes, and one goroutine %d", operators[which], got, want))
			}
		}
	}
	builtIn, own := times[0], times[1]
	rate := func(s samples) float64 { return math.Round(float64(words) / s.median()) }
	b.report(
		figure{"words a second on three nodes, against one goroutine", count, rate(builtIn), rate(plain), atLeast(0.6)},
		figure{what: "the CPU time of those nodes, against that goroutine's process", unit: seconds, ours: cpu[0].median(), baseline: plainCPU.median()},
		figure{"words a second with a user's operator that counts, against `count`", count, rate(own), rate(builtIn), atLeast(0.9)},
	)
}

func wordCount(counter string) *metadv1.JobSpec {
	paired := metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE
	return &metadv1.JobSpec{
		Name: "j",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "read", Operator: "files", Source: true, Config: []byte(`{"path": "in"}`)},
			{Name: "words", Operator: "words"},
			{Name: "count", Operator: counter},
			{Name: "write", Operator: "sink", Config: []byte(`{"path": "out"}`)},
		},
		Edges: []*metadv1.EdgeSpec{{From: "read", To: "words", Type: paired}, {From: "words", To: "count"}, {From: "count", To: "write", Type: paired}},
	}
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

// eachWord splits a text as the words operator does.
func eachWord(text []byte, do func(word []byte)) {
	for start, i := 0, 0; i <= len(text); i++ {
		if i == len(text) || isSpace(text[i]) {
			if i > start {
				do(text[start:i])
			}
			start = i + 1
		}
	}
}

// writeGoSource deals Go's own source files into a few large ones, up to about so many words, and returns their number.
func writeGoSource(dir string, limit int) (words int) {
	var texts [textFiles][]byte
	root := filepath.Join(strings.TrimSpace(string(must(exec.Command("go", "env", "GOROOT").Output()))), "src")
	check(fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != ".go" {
			return err
		}
		text, shortest := must(os.ReadFile(filepath.Join(root, path))), 0
		for i := range texts {
			if len(texts[i]) < len(texts[shortest]) {
				shortest = i
			}
		}
		texts[shortest] = append(append(texts[shortest], text...), '\n')
		if eachWord(text, func([]byte) { words++ }); words >= limit {
			return fs.SkipAll
		}
		return nil
	}))
	check(os.Mkdir(dir, 0o777))
	for i, text := range texts {
		check(os.WriteFile(filepath.Join(dir, strconv.Itoa(i)), text, 0o600))
	}
	return words
}

// countInOneGoroutine is the baseline: it writes the job's lines, with no checkpoint and no sync.
func countInOneGoroutine(dir string) {
	check(os.MkdirAll(filepath.Join(dir, "out"), 0o777))
	file := must(os.Create(filepath.Join(dir, "out", "plain.out")))
	out, counts := bufio.NewWriterSize(file, 64<<10), map[string]*uint64{}
	for i := range textFiles {
		eachWord(must(os.ReadFile(filepath.Join(dir, "in", strconv.Itoa(i)))), func(word []byte) {
			n := counts[string(word)]
			if n == nil {
				n = new(uint64)
				counts[string(word)] = n
			}
			*n++
			line := append(append(out.AvailableBuffer(), word...), '\t')
			_, _ = out.Write(append(strconv.AppendUint(line, *n, 10), '\n')) // An error sticks, and Flush returns it.
		})
	}
	check(errors.Join(out.Flush(), file.Close()))
}

// takeOutput deletes the output, and returns its size.
func takeOutput(dir string) (size int64) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "out", "*.out"))) {
		size += must(os.Stat(path)).Size()
		check(os.Remove(path))
	}
	return size
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func (all nodes) cpuSeconds() (sum float64) {
	for _, node := range all {
		sum += call[float64](node, "Counter.CPUSeconds", None{})
	}
	return sum
}

// Counter is a child that runs the reference engine with an operator of a user's.
type Counter struct{}

// Run returns only if the node fails.
func (*Counter) Run(cfg NodeConfig, _ *None) error {
	ownCount := engine.Configured(func(struct{}) (engine.Operator, error) {
		var line []byte
		return engine.Keyed(func(_ context.Context, in engine.Record, n *int, emit engine.Emit) error {
			*n++
			line = strconv.AppendInt(append(append(line[:0], in.Key...), '\t'), int64(*n), 10)
			emit(in.Key, line)
			return nil
		}), nil
	})
	return engine.Run(context.Background(), engine.Config{
		Addrs: []string{cfg.Daemon}, Name: cfg.Name, Parallelism: textFiles / 3, StateDir: cfg.Dir + "/state", CacheDir: cfg.Dir + "/cache-" + cfg.Name,
		FilesRoot: cfg.Dir, Logger: slog.New(slog.DiscardHandler), Operators: map[string]engine.Operator{"own_count": ownCount},
	})
}

// CPUSeconds gives the process's CPU time so far.
func (*Counter) CPUSeconds(_ None, seconds *float64) error {
	*seconds = cpuSeconds()
	return nil
}
