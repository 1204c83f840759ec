package state

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/internal/s3fake"
	"github.com/metad/metad/vnode"
)

const fillKeys, fillValue = 2000, 500

// fill writes a megabyte, and checkpoints until each vnode has a table.
func (j *job) fill() {
	for i := range fillKeys {
		j.put(fmt.Sprint(i), noise(fmt.Sprint(i), fillValue))
	}
	for range 1 + adoptAfter {
		j.checkpoint()
	}
}

func (j *job) requireFilled() {
	for i := range fillKeys {
		value, _ := j.get(fmt.Sprint(i))
		require.True(j.t, value == noise(fmt.Sprint(i), fillValue), "key %d", i)
	}
}

// removeBases deletes what only a worker with a cold cache would need.
func (j *job) removeBases() {
	bases := slices.DeleteFunc(j.files(), func(name string) bool { return strings.HasSuffix(name, ".0") })
	require.NotEmpty(j.t, bases)
	require.NoError(j.t, j.stores[1].Remove(j.t.Context(), bases...))
}

func TestAWarmWorkerFetchesOnlyTheLastChanges(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		j := newJob(t, config, 1)
		j.fill()
		to := spread(1, 2)
		gained := j.change(2, to).Gained(1)
		var size uint64
		for v := range gained.All() {
			size += j.states[1].Stats().VNodeBytes[v]
		}
		require.InEpsilon(t, fillKeys*fillValue/2, size, 0.1)
		require.Equal(t, size, j.warm(2, gained))
		require.Zero(t, j.warm(2, gained))
		j.removeBases()

		// It follows through merges of the changes, even from several epochs behind.
		for epoch := range 40 {
			for i := range 20 {
				j.put(fmt.Sprint("hot", i), fmt.Sprint(epoch))
			}
			if j.checkpoint(); epoch%7 == 0 {
				require.Less(t, j.warm(2, gained), uint64(1000))
			}
		}
		j.move(to)
		j.requireFilled()
		for i := range 20 {
			value, _ := j.get(fmt.Sprint("hot", i))
			require.Equal(t, "39", value)
		}
		_, _, err := j.states[1].Get(gained.First(), nil)
		require.ErrorIs(t, err, ErrNotOwned)
	})
}

func TestWarmingCanBeGivenUp(t *testing.T) {
	j := newJob(t, Config{Dir: t.TempDir()}, 1)
	j.fill()
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	err := j.stores[2].Warm(ctx, "c", 1, j.committed, vnode.Full(vnodes), func(done, _ uint64) {
		if done > 0 {
			giveUp()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, j.warm(1, vnode.Full(vnodes)), "a run has these")
	j.move(spread(2))
	j.requireFilled()
}

func TestARestartInPlaceFetchesNothing(t *testing.T) {
	config := Config{Dir: t.TempDir()}
	j := newJob(t, config, 1)
	config.CacheDir = t.TempDir()
	j.stores[1] = open(t, config)
	require.NoError(t, j.start(1, j.layout))
	j.fill()
	j.removeBases()

	j.put("0", "saved, but never committed")
	j.barrier(nil)
	require.NoError(t, j.start(j.committed, j.layout))
	j.requireFilled()

	_, err := Open(t.Context(), config)
	require.ErrorContains(t, err, "another node is using")
	require.NoError(t, j.stores[1].Close())
	j.stores[1] = open(t, config)
	require.NoError(t, j.start(j.committed, j.layout))
	j.requireFilled()

	// Another cluster has the same ids and epochs.
	require.NoError(t, j.stores[1].Close())
	require.NoError(t, os.CopyFS(filepath.Join(config.Dir, "other"), os.DirFS(filepath.Join(config.Dir, "c"))))
	err = open(t, config).Warm(t.Context(), "other", 1, j.committed, vnode.Full(vnodes), func(_, _ uint64) {})
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestADamagedCacheIsBegunAfresh(t *testing.T) {
	config := Config{Dir: t.TempDir()}
	j := newJob(t, config, 1)
	j.fill()
	config.CacheDir = t.TempDir()
	j.stores[2] = open(t, config)
	size := j.warm(2, vnode.Full(vnodes))
	require.NoError(t, j.stores[2].Close())
	tables, err := filepath.Glob(filepath.Join(config.CacheDir, "*", "pebble", "*.sst"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(tables[0], 10))
	j.stores[2] = open(t, config)
	require.Equal(t, size, j.warm(2, vnode.Full(vnodes)))
}

func TestMemoryIsBoundedWithinOneEpoch(t *testing.T) {
	const memory = 90 << 10
	j := newJob(t, Config{Dir: t.TempDir(), Memory: memory}, 1)
	hungry := 0
	j.states[1].config.Hungry = func() { hungry++ }
	for range 3 { // Three megabytes, so the draft goes to disk too.
		for i := range fillKeys {
			j.put(fmt.Sprint(i), noise(fmt.Sprint(i), fillValue))
			require.Less(t, j.stores[1].memory.used, int64(memory))
		}
	}
	require.Equal(t, 1, hungry)
	j.requireFilled()
	j.move(spread(2))
	j.requireFilled()
	require.Zero(t, j.stores[1].memory.used)
}

func TestOldFilesGoAndKeptEpochsStay(t *testing.T) {
	onBoth(t, func(t *testing.T, config Config) {
		j := newJob(t, config, 1, 2)
		j.fill()
		bases := slices.DeleteFunc(j.files(), func(name string) bool { return strings.HasSuffix(name, ".0") })
		for j.committed < 100 {
			j.put("epoch", fmt.Sprint(j.epoch+1))
			if j.checkpoint(); j.committed == 10 {
				j.keep = []compute.Epoch{10}
			}
			require.Less(t, len(j.files()), 64)
			require.Less(t, j.states[1].Stats().CheckpointBytes, uint64(1000), "a checkpoint costs what changed")
		}
		require.Subset(t, j.files(), bases, "small changes rewrite no base")
		for _, epoch := range []compute.Epoch{100, 10} {
			require.NoError(t, j.start(epoch, spread(3)))
			value, _ := j.get("epoch")
			require.Equal(t, fmt.Sprint(epoch), value)
			j.requireFilled()
		}
		j.keep = nil
		for range 2 * sweepEvery {
			j.checkpoint()
		}
		require.NotContains(t, j.files(), "c/1/keyed/100-1.0")

		require.NoError(t, j.stores[1].WriteFile(t.Context(), "c/10/offsets", nil))
		require.NoError(t, j.stores[1].Forget(t.Context(), "c", 1))
		require.Empty(t, j.files())
		_, err := j.stores[1].ReadFile(t.Context(), "c/10/offsets")
		require.NoError(t, err)
	})
}

func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	flip := func(data []byte, i int) []byte { return slices.Concat(data[:i], []byte{^data[i]}, data[i+1:]) }
	onBoth(t, func(t *testing.T, config Config) {
		j := newJob(t, config, 1)
		j.fill()
		store := j.stores[1]
		for _, c := range []struct {
			file, want string
			damage     func([]byte) []byte // Nil deletes the file.
		}{
			{"5-1.0", "vnodes 0-3 is missing: no file " + store.Path("c/1/keyed/5-WORKER.0"), nil},
			{"5-1.0", "5-1.0: the file is damaged", func(data []byte) []byte { return flip(data, 3) }},
			{"5-1.0", "5-1.0: the file is damaged", func(data []byte) []byte { return flip(data, len(data)-16) }},
			{"5-1.0", "5-1.0: the file is damaged", func(data []byte) []byte { return data[:len(data)-1] }},
			{"5-1.0", "5-1.0: the file is damaged", func([]byte) []byte { return nil }},
			{"2-1.1", store.Path("c/1/keyed/2-1.1"), nil},
			{"2-1.1", "2-1.1: the file is damaged", func(data []byte) []byte { return flip(data, len(data)/2) }},
			{"2-1.1", "2-1.1: the file is damaged", func(data []byte) []byte { return data[:len(data)/2] }},
		} {
			name := "c/1/keyed/" + c.file
			whole, err := store.ReadFile(t.Context(), name)
			require.NoError(t, err)
			require.NoError(t, store.Remove(t.Context(), name))
			if c.damage != nil {
				require.NoError(t, store.WriteFile(t.Context(), name, c.damage(whole)))
			}
			require.ErrorContains(t, j.start(5, spread(2)), c.want)
			require.NoError(t, store.WriteFile(t.Context(), name, whole))
		}
		require.NoError(t, j.start(5, spread(2)))
		j.requireFilled()
	})
}

func TestImportSuppliesWhatTheStoreLacks(t *testing.T) {
	j := newJob(t, Config{Dir: t.TempDir()}, 1, 2)
	j.put("d", "stored")
	j.put("a", "lost")
	j.checkpoint()
	require.NoError(t, j.stores[1].Remove(t.Context(), "c/1/keyed/2-2.0"))

	j.states[3].config.Import = func(commit compute.Commit, missing vnode.Bitmap, put func(vnode.ID, []byte, []byte) error) error {
		require.Equal(t, "2: 2-3", fmt.Sprint(commit.Epoch, ": ", missing))
		require.ErrorIs(t, put(0, nil, nil), ErrNotOwned)
		return put(vnode.OfString("a", vnodes), []byte("a"), []byte("imported"))
	}
	require.NoError(t, j.commit(2, spread(3)))
	j.states[1], j.states[2] = j.stores[1].Keyed(t.Context(), KeyedConfig{}), j.stores[2].Keyed(t.Context(), KeyedConfig{})
	j.checkpoint()
	require.NoError(t, j.start(j.committed, spread(1)))
	for key, want := range map[string]string{"d": "stored", "a": "imported"} {
		value, _ := j.get(key)
		require.Equal(t, want, value)
	}
}

func TestBrokenConnectionsLoseNothing(t *testing.T) {
	server := s3fake.Start()
	t.Cleanup(server.Close)
	j := newJob(t, Config{URL: server.URL("")}, 1)
	j.fill()
	var broken atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if strings.HasSuffix(r.URL.Path, "2-1.1") && broken.Add(1) <= 2 {
			w = &breakingWriter{ResponseWriter: w, left: 400_000}
		}
		s3.ServeHTTP(w, r)
	})
	require.NotZero(t, j.warm(2, vnode.Full(vnodes)))
	require.EqualValues(t, 3, broken.Load())
	j.move(spread(2))
	j.requireFilled()
}

// breakingWriter breaks the connection in the middle of an answer.
type breakingWriter struct {
	http.ResponseWriter
	left int
}

func (w *breakingWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	if w.left -= n; w.left == 0 {
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o666))
	for want, config := range map[string]Config{
		"either a folder or a URL": {},
		"and not both":             {Dir: "d", URL: "s3://b"},
		"the state folder":         {Dir: file},
		"the cache folder":         {Dir: t.TempDir(), CacheDir: file},
		"of the form s3://":        {URL: "bucket/prefix"},
		"no driver for gs://":      {URL: "gs://bucket"},
		"cannot hold credentials":  {URL: "s3://key:secret@bucket"},
		"unknown query parameter":  {URL: "s3://bucket?endpiont=x"},
	} {
		_, err := Open(t.Context(), config)
		require.ErrorContains(t, err, want)
	}
}

func BenchmarkCount(b *testing.B) {
	j := newJob(b, Config{Dir: b.TempDir()}, 1)
	var keys [][]byte
	for i := range 10_000 {
		keys = append(keys, fmt.Append(nil, i))
	}
	k, value := j.states[1], make([]byte, 8)
	for i := 0; b.Loop(); i++ {
		key := keys[i%len(keys)]
		v := vnode.Of(key, vnodes)
		if _, _, err := k.Get(v, key); err != nil || k.Put(v, key, value) != nil {
			b.Fatal(err)
		}
	}
}
