package protocol

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/vnode"
)

// WarmID identifies one copy of state, from its first Warm to its EndWarm.
type WarmID uint64

// Warm brings a copy of some vnodes up to a committed epoch, ahead of a change that will bring them
// to this worker. It belongs to no run. A copy has one Warm at a time, and their epochs never fall.
type Warm struct {
	ID      WarmID
	Cluster string
	Job     JobID
	Name    string
	// Fragment has only its id, name, operator and config.
	Fragment Fragment
	VNodes   vnode.Bitmap
	Epoch    Epoch
}

// EndWarm says that a copy is of no more use. A Warm in progress should give up, and need not be Done.
type EndWarm struct{ ID WarmID }

func (Warm) isTask()    {}
func (EndWarm) isTask() {}

// warmer is the machine's part in warm moves.
type warmer struct {
	copies map[WarmID]*warmCopy
	// pins are the epochs of each job that other workers are copying.
	pins map[JobID][]Epoch
}

// warmCopy is where one copy stands.
type warmCopy struct {
	// epoch is that of the last Warm order, and done and total are its progress.
	epoch       Epoch
	done, total uint64
	busy        bool
	// next is a Warm that came while the engine was busy with an earlier epoch.
	next *Warm
}

func (w *warmer) ids() []WarmID { return slices.Sorted(maps.Keys(w.copies)) }

// welcomeWarmer forgets the pins, which metad sends again. A leader that cannot end the copies has no use for them.
func (m *Machine) welcomeWarmer() {
	clear(m.warmer.pins)
	if !m.Shares(metadv1.CapabilityWarm) {
		for _, id := range m.warmer.ids() {
			m.endWarm(id)
		}
	}
}

func (m *Machine) warm(sent *metadv1.Warm) {
	task, err := m.decodeWarm(sent)
	if err != nil {
		m.outbox.answerWarm(&metadv1.WarmProgress{
			WarmId: sent.GetWarmId(), Epoch: sent.GetEpoch(), Error: errorText(errors.Wrap(err, "protocol violation")),
		})
		return
	}
	if m.warmer.copies[task.ID] == nil {
		m.warmer.copies[task.ID] = &warmCopy{}
	}
	switch c := m.warmer.copies[task.ID]; {
	case task.Epoch < c.epoch:
	case !c.busy: // If it is a repeat, the engine finds that it lacks nothing.
		m.beginWarm(c, task)
	case task.Epoch > c.epoch:
		c.next = &task
	}
}

func (m *Machine) beginWarm(c *warmCopy, task Warm) {
	*c = warmCopy{epoch: task.Epoch, busy: true}
	m.orders = append(m.orders, Order{Task: task})
}

func (m *Machine) decodeWarm(sent *metadv1.Warm) (Warm, error) {
	if sent.GetWarmId() == 0 || sent.GetFragmentId() == 0 {
		return Warm{}, errors.New("the copy or its fragment has no id")
	}
	var ranges []vnode.Range
	for _, r := range sent.GetVnodes() {
		if max(r.GetFirst(), r.GetLast()) >= vnode.MaxCount {
			return Warm{}, errors.Newf("there are no vnodes %d-%d", r.GetFirst(), r.GetLast())
		}
		ranges = append(ranges, vnode.Range{First: vnode.ID(r.GetFirst()), Last: vnode.ID(r.GetLast())})
	}
	vnodes, err := vnode.FromRanges(int(sent.GetVnodeCount()), ranges...)
	return Warm{
		ID: WarmID(sent.GetWarmId()), Cluster: m.cluster, Job: JobID(sent.GetJobId()), Name: sent.GetJobName(),
		Fragment: Fragment{ID: FragmentID(sent.GetFragmentId()), Name: sent.GetFragmentName(), Operator: sent.GetOperator(), Config: sent.GetConfig()},
		VNodes:   vnodes, Epoch: Epoch(sent.GetEpoch()),
	}, err
}

// WarmProgress says how many of the bytes that a Warm in progress has to fetch have come.
// Only the latest call is kept for the next Report.
func (m *Machine) WarmProgress(task Warm, done, total uint64) {
	if c := m.warmer.busyWith(task); c != nil {
		c.done, c.total = done, total
		m.outbox.answerWarm(c.progress(task.ID))
	}
}

// warmed takes the result of a Warm.
func (m *Machine) warmed(task Warm, err error) {
	c := m.warmer.busyWith(task)
	if c == nil {
		return
	}
	if c.next != nil {
		m.beginWarm(c, *c.next)
		return
	}
	c.busy = false
	answer := c.progress(task.ID)
	if answer.Finished = err == nil; err != nil {
		answer.Error = errorText(err)
	}
	m.outbox.answerWarm(answer)
}

func (w *warmer) busyWith(task Warm) *warmCopy {
	if c := w.copies[task.ID]; c != nil && c.busy && c.epoch == task.Epoch {
		return c
	}
	return nil
}

func (c *warmCopy) progress(id WarmID) *metadv1.WarmProgress {
	return &metadv1.WarmProgress{WarmId: uint64(id), Epoch: uint64(c.epoch), BytesDone: c.done, BytesTotal: c.total}
}

func (m *Machine) endWarm(id WarmID) {
	if m.warmer.copies[id] != nil {
		delete(m.warmer.copies, id)
		m.orders = append(m.orders, Order{Task: EndWarm{ID: id}})
	}
}

func (w *warmer) pin(sent *metadv1.WarmPins) {
	job := JobID(sent.GetJobId())
	if delete(w.pins, job); len(sent.GetEpochs()) > 0 {
		w.pins[job] = convert[Epoch](sent.GetEpochs())
	}
}

// keep returns the epochs whose state a job's Commit must not delete.
func (w *warmer) keep(j *job) []Epoch {
	if len(w.pins) == 0 || w.pins[j.run.Job] == nil {
		return j.keep
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.keep, w.pins[j.run.Job]))))
}

// answerWarm replaces the copy's last progress, if that has not been sent yet.
func (o *outbox) answerWarm(p *metadv1.WarmProgress) {
	o.warmProgress = slices.DeleteFunc(o.warmProgress, func(old *metadv1.WarmProgress) bool { return old.GetWarmId() == p.GetWarmId() })
	o.warmProgress = append(o.warmProgress, p)
}

// LeaveSoon is Leave for a process that is about to exit in any case. metad then moves its actors
// without waiting for copies of their state.
func (m *Machine) LeaveSoon() {
	m.Leave()
	m.leavingSoon, m.outbox.leavingSoon = true, true
}

// Waiting returns why metad has not dismissed this worker yet, if it is leaving and has been told.
func (m *Machine) Waiting() string { return m.waiting }

// JobNames returns the names of the jobs that are on this worker, in the order of their ids.
func (m *Machine) JobNames() (names []string) {
	for _, j := range sortedJobs(m.jobs) {
		names = append(names, j.run.Name)
	}
	return names
}
