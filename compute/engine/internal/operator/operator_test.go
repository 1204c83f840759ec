package operator

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/define"
	"github.com/metad/metad/compute/engine/internal/state"
	"github.com/metad/metad/compute/protocol"
	store "github.com/metad/metad/compute/state"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

func newEnv(t *testing.T) Env {
	files, err := os.OpenRoot(t.TempDir())
	require.NoError(t, err)
	shared, err := store.Open(t.Context(), store.Config{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errors.Join(files.Close(), shared.Close())) })
	host := &compute.Host{Run: &protocol.Run{Cluster: "c", Worker: 1}}
	return Env{Files: files, Host: host, State: state.Store{Shared: shared, Run: t.Context(), Cluster: "c", Fragment: 1, Worker: 1}, Hungry: func() {}}
}

func definition(operator, config string) compute.Fragment {
	return compute.Fragment{ID: 1, Name: "f", Operator: operator, Config: []byte(config), Source: operator == "files" || operator == "sequence"}
}

// plan gives worker 1, with its actor 1, a share of a fragment that began at epoch 1.
func plan(counts workerslot.Counts) *compute.Plan {
	layout, _ := workerslot.Spread(4, counts, 1)
	return &compute.Plan{Fragments: []compute.Fragment{{ID: 1, FirstEpoch: 1, Layout: layout, Actors: layout.Actors()[:1]}}}
}

// actor is an operator with one task, as worker 1 runs it.
type actor struct {
	*testing.T
	op   Operator
	task Task
	out  []string
}

func startActor(t *testing.T, env Env, f compute.Fragment, epoch compute.Epoch) *actor {
	op, err := New(env, f)
	require.NoError(t, err)
	t.Cleanup(op.Close)
	a, change := &actor{T: t, op: op}, &compute.Change{After: plan(workerslot.Counts{1: 1})}
	op.Switch(change, epoch)
	a.task, err = op.Task(1, Output{Emit: func(_, value []byte) { a.out = append(a.out, string(value)) }, Room: func() int { return 1000 }})
	require.NoError(t, err)
	require.NoError(t, op.Commit(compute.Commit{Epoch: epoch, Change: change, Start: true}))
	a.poll()
	return a
}

func ownKey(value string) *define.Record {
	return &define.Record{Key: []byte(value), Value: []byte(value)}
}

func (a *actor) process(records ...string) {
	for _, record := range records {
		require.NoError(a, a.task.Process(a.Context(), ownKey(record)))
	}
}

func (a *actor) poll() time.Duration {
	next, err := a.task.Poll(a.Context())
	require.NoError(a, err)
	return next
}

func (a *actor) barrier(epoch compute.Epoch) {
	require.NoError(a, a.op.Cut(compute.Barrier{Epoch: epoch, Previous: epoch - 1})())
}

func (a *actor) commit(epoch compute.Epoch) {
	require.NoError(a, a.op.Commit(compute.Commit{Epoch: epoch}))
}

func TestAnEmptyFieldStopsOnlyAConfigThatIsNew(t *testing.T) {
	env, stored := newEnv(t), definition("sequence", `{"rate": ""}`)
	stored.FirstEpoch = 7
	_, err := New(env, stored)
	require.NoError(t, err)
	_, err = Review(env, compute.Review{After: &compute.Plan{Fragments: []compute.Fragment{stored}}, Redefined: []compute.Redefinition{{Before: stored}}})
	require.ErrorContains(t, err, "rate is empty")
}

func TestConfig(t *testing.T) {
	env := newEnv(t)
	require.NoError(t, env.Files.Symlink(t.TempDir(), "out"))
	write(t, env, "file", "")
	for _, c := range []struct{ operator, config, want string }{
		{"", "", ""},
		{"count", "null", ""},
		{"sequence", `{"splits": "4", "records": 1e6, "rate": 0.5}`, ""},
		{"files", `{"path": 2024, "follow": "true"}`, ""},
		{"cuont", "", `fragment f: unknown operator "cuont"; this engine has count, delay, files,`},
		{"delay", `{"each": "2ms"}`, ""},
		{"delay", `{"each": 2}`, "each must be a duration"},
		{"delay", `{"each": "-1s"}`, "each must be a duration"},
		{"delay", ``, "each must be a duration"},
		{"words", `[1]`, "must be a JSON object"},
		{"words", `{"rate": 1}`, `unknown config field "rate"; it takes none`},
		{"files", `{"pth": "a"}`, `unknown config field "pth"; it takes follow, path, rate`},
		{"files", `{"path": "a", "follow": 3}`, "follow must be true or false"},
		{"files", `{"path": ["a"]}`, "path must be a single value"},
		{"sequence", `{"splits": 1.5}`, "splits must be a whole number"},
		{"sequence", `{"rate": ""}`, "rate is empty"},
		{"files", `{"path": "a", "follow": " "}`, "follow is empty"},
		{"sequence", `{"rate": null}`, ""},
		{"sequence", `{"rate": -1}`, "rate must be a number from 0"},
		{"sequence", `{"keys": "NaN"}`, "keys must be a number"},
		{"sink", `{"path": "file"}`, "must be a folder"},
		{"sink", ``, "path is required"},
		{"sink", `{"path": "a/../../b"}`, "leaves the files root"},
		{"sink", `{"path": "/b"}`, "leaves the files root"},
		{"sink", `{"path": "out/b"}`, "cannot be reached within the files root"},
	} {
		if _, err := New(env, definition(c.operator, c.config)); c.want == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.want)
		}
	}
	_, err := New(env, compute.Fragment{Operator: "sequence"})
	require.ErrorContains(t, err, "needs source: true")
	_, err = New(env, compute.Fragment{Source: true})
	require.ErrorContains(t, err, "cannot be a source")
}

func TestAnExtraSourceGetsAllButTheRate(t *testing.T) {
	env := newEnv(t)
	env.Sources = map[string]NewSource{"mine": func(config []byte) (Source, error) {
		if string(config) != `{"topic":"t"}` {
			return nil, errors.Newf("got %s", config)
		}
		return sequence{}, nil
	}}
	op, err := New(env, compute.Fragment{Operator: "mine", Source: true, Config: []byte(`{"rate": 3, "topic": "t"}`)})
	require.NoError(t, err)
	require.EqualValues(t, 3, op.(*Reading).rate)
	_, err = New(env, compute.Fragment{Operator: "mine", Source: true})
	require.ErrorContains(t, err, "operator mine: got {}")
}

func TestWordsSplitsOnASCIISpaceOnly(t *testing.T) {
	a := startActor(t, newEnv(t), definition("words", ""), 1)
	a.process("", " a\t\v\f\r\nb  c\u00a0d \x85\xff")
	require.Equal(t, []string{"a", "b", "c\u00a0d", "\x85\xff"}, a.out)
}

func TestCountDefersOnlyTheVnodesThatArrive(t *testing.T) {
	const kept, moved = "d", "a"
	require.Less(t, vnode.OfString(kept, 4), vnode.ID(2))
	require.GreaterOrEqual(t, vnode.OfString(moved, 4), vnode.ID(2))
	all, half := plan(workerslot.Counts{1: 1}), plan(workerslot.Counts{1: 1, 2: 1})
	a := startActor(t, newEnv(t), definition("count", ""), 1)
	a.process(kept, moved)

	// The vnodes leave, and return as of the same epoch.
	away := &compute.Change{Before: all, After: half}
	require.NoError(t, a.op.Cut(compute.Barrier{Epoch: 2, Previous: 1, Change: away})())
	a.op.Switch(away, 2)
	require.ErrorContains(t, a.task.Process(t.Context(), ownKey(moved)), "feed it by a hash edge")
	back := &compute.Change{Before: half, After: all}
	a.op.Switch(back, 2)
	a.process(moved, kept, moved)
	a.poll()
	require.Equal(t, []string{"d\t1", "a\t1", "d\t2"}, a.out)

	require.NoError(t, a.op.Commit(compute.Commit{Epoch: 2, Change: back}))
	a.poll()
	a.process(moved)
	require.Equal(t, []string{"a\t2", "a\t3", "a\t4"}, a.out[3:])
}

func TestSinkPublishesCommittedEpochsOnce(t *testing.T) {
	env, f := newEnv(t), definition("sink", `{"path": "deep/out"}`)
	dir := filepath.Join(env.Files.Name(), "deep/out")
	published := func() (lines []string) {
		paths, err := filepath.Glob(filepath.Join(dir, "*.out"))
		require.NoError(t, err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			lines = append(lines, strings.Fields(string(data))...)
		}
		return lines
	}
	zombie := startActor(t, env, f, 1)
	zombie.process("a", "b")
	zombie.barrier(2)
	zombie.process("aborted")
	require.Empty(t, published())

	// 2 commits, but its writer freezes before it hears of that.
	heir := startActor(t, env, f, 2)
	require.Equal(t, []string{"a", "b"}, published())
	heir.process("c")
	heir.barrier(4)
	heir.process("d")
	zombie.commit(2)
	zombie.barrier(3)
	heir.commit(4)
	require.Equal(t, []string{"a", "b", "c"}, published())

	heir.barrier(5)
	stop := &compute.Change{Before: plan(workerslot.Counts{1: 1}), After: &compute.Plan{}, Stop: true}
	for range 2 {
		require.NoError(t, heir.op.Commit(compute.Commit{Epoch: 5, Change: stop}))
	}
	require.Equal(t, []string{"a", "b", "c", "d"}, published())
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.False(t, slices.ContainsFunc(entries, os.DirEntry.IsDir), "the staging folder is left")
}
