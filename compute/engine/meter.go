package engine

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// activity is what an actor is doing.
type activity int

const (
	idle    activity = iota // It waits for input, or rests at a barrier.
	working                 // It is in its task.
	blocked                 // It waits for room in its output.
	activities
)

// Finding a record's vnode costs as much as a quick operator does, so a fast actor takes samples. The mean
// gap between two grows by one for every so many records of the period, up to a limit.
const (
	recordsPerGap = 16 << 10
	maxMeanGap    = 64
)

// A meter measures one actor. The actor's goroutine feeds it, and any other may read it.
type meter struct {
	// These belong to the actor: the records from the last sample to the next, and how many are yet to come.
	gap, left int

	mu       sync.Mutex
	activity activity
	since    time.Time
	spent    [activities]time.Duration
	in, out  uint64
	byVNode  map[vnode.ID]float32
}

func newMeter() *meter {
	return &meter{gap: 1, left: 1, since: time.Now(), byVNode: map[vnode.ID]float32{}}
}

// begin ends the last activity.
func (m *meter) begin(next activity) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.account()
	m.activity = next
}

func (m *meter) account() {
	now := time.Now()
	m.spent[m.activity] += now.Sub(m.since)
	m.since = now
}

func (m *meter) isWorking() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.activity == working
}

func (m *meter) count(in, out int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.in, m.out = m.in+uint64(in), m.out+uint64(out)
}

// due is called for each input record, and reports whether to sample it.
func (m *meter) due() bool {
	m.left--
	return m.left == 0
}

// sample lets a record stand for all since the last sample. The gaps are random, since keys may come in a cycle.
func (m *meter) sample(v vnode.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byVNode[v] += float32(m.gap)
	mean := int(min(1+m.in/recordsPerGap, maxMeanGap))
	m.gap = 1 + rand.N(2*mean-1)
	m.left = m.gap
}

// take returns what was measured since the last call. The load of the vnodes is unknown if the actor had
// records of others than its own: its input then does not follow the keys.
func (m *meter) take(a workerslot.Actor, source bool) compute.ActorLoad {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.account()
	load := compute.ActorLoad{Busy: new(m.spent[working]), Blocked: new(m.spent[blocked]), RecordsIn: new(m.in), RecordsOut: new(m.out)}
	loads := make([]float32, 0, a.VNodes.Len())
	for v := range a.VNodes.All() {
		loads = append(loads, m.byVNode[v])
		delete(m.byVNode, v)
	}
	if len(m.byVNode) == 0 && !source {
		load.VNodeLoads = loads
	}
	clear(m.byVNode)
	m.spent, m.in, m.out = [activities]time.Duration{}, 0, 0
	return load
}
