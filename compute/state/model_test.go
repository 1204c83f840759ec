package state

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/checkpoint"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

const modelKeys = 40

// model takes a job through all that can happen to it, beside a map that has the truth.
type model struct {
	*job
	config     Config
	caches     string
	now, saved map[string]string
	backup     map[string]string // As of keep[0].
	zombies    []func()
}

func drawLayout(t *rapid.T) *workerslot.Layout {
	return spread(rapid.SliceOfN(rapid.SampledFrom(workers), 1, 4).Draw(t, "actors")...)
}

// noise returns bytes that do not compress.
func noise(seed string, size int) string {
	var text strings.Builder
	for sum := sha256.Sum256([]byte(seed)); text.Len() < size; sum = sha256.Sum256(sum[:]) {
		text.Write(sum[:])
	}
	return text.String()[:size]
}

func (m *model) write(t *rapid.T) {
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, modelKeys-1), 1, 8).Draw(t, "keys") {
		key := fmt.Sprint(i)
		if size := rapid.SampledFrom([]int{8, 0, 200, -1, 8, 20_000}).Draw(t, "size"); size >= 0 {
			m.now[key] = noise(fmt.Sprint(key, m.epoch, len(m.now[key])), size)
			m.put(key, m.now[key])
		} else {
			delete(m.now, key)
			k, v := m.owner(key)
			require.NoError(t, k.Delete(v, []byte(key)))
		}
	}
}

func (m *model) check(t *rapid.T) {
	for i := range modelKeys {
		want, present := m.now[fmt.Sprint(i)]
		got, found := m.get(fmt.Sprint(i))
		require.True(t, found == present && got == want, "key %d", i)
	}
}

// pass commits an epoch, and does not wait for the background.
func (m *model) pass(t *rapid.T, to *workerslot.Layout) {
	m.barrier(to)
	m.saved = maps.Clone(m.now)
	if to == nil {
		m.write(t) // Records flow on while the epoch is in flight.
	}
	require.NoError(t, m.commit(m.epoch, to))
}

func (m *model) restart(t *rapid.T, epoch compute.Epoch, truth map[string]string) {
	store, fragment, committed, keep := m.stores[1], m.fragment, m.committed, m.keep
	if len(keep) > 0 && keep[0] == epoch {
		m.zombies = nil // A restore stops the whole cluster.
	}
	m.zombies = append(m.zombies, func() {
		if store == m.stores[1] {
			sweeper := checkpoint.Sweeper{Folder: checkpoint.FolderOf(store.storage, "c", fragment)}
			_ = sweeper.Sweep(t.Context(), committed, keep, vnodes) // It may meet another's deletions.
		}
	})
	require.NoError(t, m.start(epoch, rapid.SampledFrom([]*workerslot.Layout{m.layout, drawLayout(t)}).Draw(t, "layout")))
	m.now, m.saved = maps.Clone(truth), truth
	m.check(t)
}

func (m *model) crash(t *rapid.T) {
	if rapid.Bool().Draw(t, "in a barrier") {
		m.barrier(nil)
	}
	if w := rapid.SampledFrom(append(workers, 0, 0)).Draw(t, "new process"); w != 0 {
		require.NoError(t, m.stores[w].Close())
		config := m.config
		config.CacheDir = filepath.Join(m.caches, fmt.Sprint(w))
		m.stores[w] = open(t, config)
	}
	m.restart(t, m.committed, m.saved)
}

// rollBack takes the backup's epoch for a savepoint. Zombies of the run that it ends live on.
func (m *model) rollBack(t *rapid.T) {
	if m.backup != nil && m.keep[0] > 1 {
		m.epoch++
		m.origin, m.originAt = compute.Origin{Fragment: m.fragment, Epoch: m.keep[0]}, m.epoch
		m.restart(t, m.epoch, m.backup)
	}
}

// clone goes on with a new fragment, and deletes the old one as soon as metad may.
func (m *model) clone(t *rapid.T) {
	m.pass(t, nil)
	old := m.fragment
	m.epoch++
	m.fragment, m.origin, m.originAt = old+1, compute.Origin{Fragment: old, Epoch: m.committed}, m.epoch
	m.keep, m.backup = nil, nil
	m.restart(t, m.epoch, m.saved)
	if m.write(t); rapid.Bool().Draw(t, "crash first") {
		m.crash(t)
	}
	m.pass(t, rapid.SampledFrom([]*workerslot.Layout{nil, drawLayout(t)}).Draw(t, "first change"))
	_ = m.stores[1].Forget(t.Context(), "c", old) // It may meet the old run's last compaction.
	m.check(t)
}

func TestStateIsExactWhateverHappens(t *testing.T) {
	temp := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		m := &model{caches: temp(), now: map[string]string{}, saved: map[string]string{}}
		m.config = Config{Dir: temp(), Memory: rapid.SampledFrom([]int64{0, 6 << 10, 300 << 10}).Draw(t, "memory")}
		m.job = newJob(t, m.config, 1, 2)
		t.Repeat(map[string]func(*rapid.T){
			"write": m.write, "check": m.check, "crash": m.crash,
			"checkpoints": func(t *rapid.T) {
				for range rapid.IntRange(1, 12).Draw(t, "epochs") {
					m.pass(t, nil)
				}
			},
			"reschedule": func(t *rapid.T) {
				m.pass(t, drawLayout(t))
				m.check(t)
			},
			"warm": func(t *rapid.T) { m.warm(rapid.SampledFrom(workers).Draw(t, "worker"), vnode.Full(vnodes)) },
			"expire": func(t *rapid.T) {
				require.NoError(t, m.stores[rapid.SampledFrom(workers).Draw(t, "worker")].cache.Expire(1))
			},
			"back up": func(*rapid.T) {
				if m.committed != m.originAt { // or else the origin would have to be kept too
					m.keep, m.backup = []compute.Epoch{m.committed}, m.saved
				}
			},
			"roll back": m.rollBack, "clone": m.clone,
			"restore": func(t *rapid.T) {
				if m.backup != nil {
					m.restart(t, m.keep[0], m.backup)
				}
			},
			"zombie": func(*rapid.T) {
				if len(m.zombies) > 0 {
					m.zombies[0]()
					m.zombies = m.zombies[1:]
				}
			},
		})
	})
}
