package protocol

import (
	"maps"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// Version is the version of the protocol that this package speaks.
const Version = 1

// Config is who the worker is. See metadv1.Hello for the fields.
type Config struct {
	Name, Address          string
	Parallelism, MaxActors uint32
	Labels                 map[string]string
	// Capabilities are the optional parts of the protocol that the worker has. With none,
	// it is as a worker of the first release.
	Capabilities []metadv1.Capability
	StorageID    string
	// Nonce is drawn at random when the process starts, and is not 0.
	Nonce uint64
	// DecodeLayout, if set, replaces the function of that name, so that many
	// machines in one process can share their layouts.
	DecodeLayout func(*metadv1.Layout) (*workerslot.Layout, error)
}

// Machine is the protocol state of one worker process. It is not safe for
// concurrent use. It keeps parts of the messages that it is given and shares parts
// of those that it returns, so neither may be changed afterwards.
type Machine struct {
	config Config

	// From the last Welcome.
	cluster           string
	worker            workerslot.WorkerID
	incarnation, term uint64
	silence           time.Duration
	shared            []metadv1.Capability

	// revision is the last that a Step has given since that Welcome.
	revision uint64

	attached bool // A Welcome has answered the last Hello.
	// leavingSoon implies leaving. waiting is metad's last reason for keeping the worker.
	leaving, leavingSoon bool
	waiting              string

	peers      map[workerslot.WorkerID]string
	jobs       map[JobID]*job
	passing    int                 // How many jobs have a barrier that is not yet acknowledged.
	confirming map[JobID]*job      // The jobs that owe a Confirmation once the engine has published.
	forgetting map[FragmentID]bool // The fragments with a Forget in progress.
	reviewing  map[reviewID]bool   // The reviews in progress.
	warmer     warmer
	slab       slab

	output
}

// New returns the machine of a process that has just started.
func New(config Config) *Machine {
	if config.DecodeLayout == nil {
		config.DecodeLayout = DecodeLayout
	}
	return &Machine{
		config:     config,
		peers:      map[workerslot.WorkerID]string{},
		jobs:       map[JobID]*job{},
		confirming: map[JobID]*job{},
		forgetting: map[FragmentID]bool{},
		reviewing:  map[reviewID]bool{},
		warmer:     warmer{copies: map[WarmID]*warmCopy{}, pins: map[JobID][]Epoch{}},
	}
}

// Hello returns the first message of a new stream, and gives up the last stream:
// until the next Welcome, Steps are ignored and there is no Report.
func (m *Machine) Hello() *metadv1.Hello {
	m.attached = false
	m.outbox = outbox{} // metad asks again for what it still wants.
	return &metadv1.Hello{
		ProtocolVersion: Version, Name: m.config.Name, Address: m.config.Address,
		Parallelism: m.config.Parallelism, MaxActors: m.config.MaxActors, Labels: m.config.Labels,
		ProcessNonce: m.config.Nonce, ClusterId: m.cluster, Incarnation: m.incarnation, Term: m.term, Revision: m.revision,
		Capabilities: capabilityNames(m.config.Capabilities), StorageId: m.config.StorageID, Jobs: m.Hosted(),
		WarmIds: convert[uint64](m.warmer.ids()),
	}
}

// Hosted returns the state of each job, in id order.
func (m *Machine) Hosted() (jobs []*metadv1.HostedJob) {
	for _, j := range sortedJobs(m.jobs) {
		jobs = append(jobs, j.hosted())
	}
	return jobs
}

// Welcome takes metad's answer to Hello. If it refuses, nothing has changed: close
// the stream and attach again.
func (m *Machine) Welcome(w *metadv1.Welcome) error {
	switch {
	case w.GetProtocolVersion() != Version:
		return errors.Newf("the daemon speaks protocol version %d, and this worker %d", w.GetProtocolVersion(), Version)
	case m.cluster != "" && w.GetClusterId() != m.cluster:
		return errors.Newf("the daemon is of cluster %s, and this worker of %s", w.GetClusterId(), m.cluster)
	case w.GetTerm() < m.term:
		return errors.Newf("the daemon leads term %d, but term %d has begun", w.GetTerm(), m.term)
	}
	if worker := workerslot.WorkerID(w.GetWorkerId()); worker != m.worker {
		for _, j := range sortedJobs(m.jobs) {
			m.drop(j)
		}
		m.worker, m.outbox = worker, outbox{}
	}
	m.cluster, m.incarnation, m.term = w.GetClusterId(), w.GetIncarnation(), w.GetTerm()
	m.silence = time.Duration(w.GetSilenceMs()) * time.Millisecond
	m.shared = sharedCapabilities(m.config.Capabilities, w.GetCapabilities())
	m.attached, m.revision = true, 0 // The leader has judged the last one, and its store may be an older one.

	// metad asks again for lost answers. It cannot know of lost news, so that is repeated here.
	m.outbox.failures, m.outbox.hungry, m.outbox.leaving = nil, nil, m.leaving
	m.outbox.leavingSoon = m.leavingSoon
	for _, j := range sortedJobs(m.jobs) {
		if j.phase == phaseFailed {
			m.outbox.failures = append(m.outbox.failures, j.failure)
		}
		j.reportHunger()
		m.repeatSizes(j)
	}
	m.welcomeWarmer()
	return nil
}

// AppendOrders appends the orders given since the last call. Begin them in this order.
func (m *Machine) AppendOrders(to []Order) []Order {
	if len(m.orders) > 0 {
		to = append(to, m.orders...)
		clear(m.orders)
		m.orders = m.orders[:0]
	}
	return to
}

// Done takes the result of an order. Call it at most once for each.
func (m *Machine) Done(order Order, result Result) {
	if order.Run == nil {
		m.doneWithoutRun(order.Task, result)
		return
	}
	j := order.job
	if j.phase.stopped() {
		return
	}
	switch task := order.Task.(type) {
	case Stop, Interrupt:
	case List:
		j.listDone(task, result, m.term)
	case Probe:
		m.probeDone(j, task, result)
	default:
		m.enqueuedDone(j, task, result)
	}
}

func (m *Machine) doneWithoutRun(task Task, result Result) {
	switch task := task.(type) {
	case Forget:
		delete(m.forgetting, task.Fragment)
		if result.Err == nil {
			m.outbox.forgotten = append(m.outbox.forgotten, uint32(task.Fragment))
		}
	case Review:
		m.reviewed(task.id, result)
	case Warm:
		m.warmed(task, result.Err)
	}
}

// Fail says that a run cannot go on. The actor is 0 if no one is to blame.
func (m *Machine) Fail(run *Run, actor workerslot.ActorID, err error) {
	if j := m.running(run); j != nil {
		m.fail(j, actor, err)
	}
}

// Hungry says that a reader has finished splits since the last barrier, and is
// running out.
func (m *Machine) Hungry(run *Run) {
	if j := m.running(run); j != nil && !j.hungry {
		j.hungry = true
		j.reportHunger()
	}
}

// Tick says that Welcome.heartbeat_ms has passed. There is then a Report, if only an
// empty one. There is also a Probe for each barrier that was already here at the last Tick,
// and for each Commit whose Confirmation metad waits for.
func (m *Machine) Tick() {
	m.outbox.heartbeat = true
	for _, j := range sortedJobs(m.confirming) {
		j.probe(Probe{Commit: true}, j.committed)
	}
	if m.passing == 0 {
		return
	}
	passing := maps.Clone(m.jobs)
	maps.DeleteFunc(passing, func(_ JobID, j *job) bool { return !j.phase.passing() })
	for _, j := range sortedJobs(passing) {
		if j.phase == phaseSlow {
			j.probe(Probe{}, j.epoch)
		}
		m.transition(j, onTick)
	}
}

// Leave asks metad to move the actors away, and then to dismiss the worker.
func (m *Machine) Leave() { m.leaving, m.outbox.leaving = true, true }

// Report returns all that there is to tell metad since the last call. It is nil if
// there is nothing, or no welcomed stream to send it on.
func (m *Machine) Report() *metadv1.Report {
	if !m.attached {
		return nil
	}
	return m.outbox.take()
}

// Address returns a worker's latest address, or "" if metad has sent none.
func (m *Machine) Address(worker workerslot.WorkerID) string { return m.peers[worker] }

// running returns the job of a run, or nil if the run has been stopped.
func (m *Machine) running(run *Run) *job {
	if j := m.jobs[run.Job]; j != nil && &j.run == run && !j.phase.stopped() {
		return j
	}
	return nil
}

func sortedJobs(jobs map[JobID]*job) []*job {
	sorted := make([]*job, 0, len(jobs))
	for _, id := range slices.Sorted(maps.Keys(jobs)) {
		sorted = append(sorted, jobs[id])
	}
	return sorted
}
