package coordinator

import (
	"fmt"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

const (
	protocolVersion = 1
	maxWorkers      = 100_000
	// forgetAfter is how long a lost worker that hosts nothing stays listed.
	forgetAfter = 10 * time.Minute
)

// A member is what the leader tracks of one worker, besides the catalog's record.
type member struct {
	session *session
	heard   time.Time
}

// waiting reports whether the worker has said hello, and may say no more until it is welcomed.
func (c *Coordinator) waiting(w workerslot.WorkerID) bool {
	return c.welcomed[w] == nil && c.members[w].session != nil
}

// sessionOf returns a worker's stream, or nil if it cannot be sent anything now.
func (c *Coordinator) sessionOf(w workerslot.WorkerID) *session { return c.welcomed[w] }

func (c *Coordinator) isLost(id workerslot.WorkerID) bool {
	w := c.head.Worker(id)
	return w == nil || w.Lost
}

func (c *Coordinator) workerName(id workerslot.WorkerID) string {
	if w := c.head.Worker(id); w != nil {
		return w.Name
	}
	return fmt.Sprint(id)
}

func (c *Coordinator) heartbeat() time.Duration { return c.cfg.WorkerTimeout / 5 }

// admit starts to follow one incarnation of a worker.
func (c *Coordinator) admit(w *catalog.Worker) {
	c.directory.announce(w.ID, w.Address)
	c.members[w.ID] = &member{heard: c.now}
	if w.Leaving && !w.Lost {
		c.settler.leavers = append(c.settler.leavers, w.ID)
	}
}

func (c *Coordinator) attach(id SessionID, hello *metadv1.Hello) {
	s := &session{id: id}
	w := &catalog.Worker{
		Name: hello.GetName(), Address: hello.GetAddress(), Labels: hello.GetLabels(), Nonce: hello.GetProcessNonce(),
		Parallelism: int(hello.GetParallelism()), MaxActors: int(hello.GetMaxActors()), Incarnation: catalog.Incarnation(hello.GetIncarnation()),
	}
	if dismissal := c.vet(hello, w); dismissal != nil {
		c.hangUp(s, dismissal)
		return
	}
	if catalog.Term(hello.GetTerm()) > c.head.Header().Term {
		c.hangUp(s, nil) // there is a newer leader for it to find
		return
	}
	if holder := c.head.WorkerNamed(w.Name); holder != nil && holder.Nonce != w.Nonce && !c.outranks(w, holder) {
		c.challenge(id, holder.ID)
		return
	}
	w = c.register(w)
	m := c.members[w.ID]
	c.hangUp(m.session, nil)
	s.worker, m.session, m.heard, c.sessions[id] = w.ID, s, c.now, s
	c.viewStale = true
	welcome := func() {
		if m.session == s {
			c.welcome(s, w)
			c.resync(s, hello.GetJobs())
		}
	}
	if c.leading && c.durable.Worker(w.ID) == w {
		welcome()
	} else {
		c.whenDurable(welcome)
	}
}

// vet returns why a process must exit, if it must.
func (c *Coordinator) vet(hello *metadv1.Hello, w *catalog.Worker) *metadv1.Dismissal {
	refuse := func(format string, args ...any) *metadv1.Dismissal {
		return &metadv1.Dismissal{Reason: metadv1.Dismissal_REASON_REFUSED, Message: clip(fmt.Sprintf(format, args...))}
	}
	cluster, known := c.head.Header().ClusterID, c.head.WorkerNamed(w.Name)
	switch err := w.Validate(); {
	case hello.GetProtocolVersion() != protocolVersion:
		return refuse("the worker speaks protocol version %d, and metad version %d", hello.GetProtocolVersion(), protocolVersion)
	case err != nil:
		return refuse("%v", err)
	case hello.GetClusterId() != "" && hello.GetClusterId() != cluster:
		return refuse("the worker belongs to cluster %q, and this is cluster %q", hello.GetClusterId(), cluster)
	case known == nil && len(c.members) >= maxWorkers:
		return refuse("the cluster already has %d workers", maxWorkers)
	case known != nil && known.Nonce != w.Nonce && w.Incarnation != 0 && w.Incarnation < known.Incarnation:
		return superseded(known)
	}
	return nil
}

// outranks reports whether a process was given its incarnation after the holder of its name was.
func (c *Coordinator) outranks(w, holder *catalog.Worker) bool {
	given := catalog.Incarnation(uint64(c.head.Header().Term)*stampsPerTerm + c.stamps)
	return holder.Incarnation < w.Incarnation && w.Incarnation <= given
}

// challenge gives a process that asks for a name in use its incarnation, and hangs up. Only one that
// is still alive can repeat it, so a dead one's late Hellos cannot take the name from a newer process.
func (c *Coordinator) challenge(id SessionID, worker workerslot.WorkerID) {
	send := Send{Session: id, Message: c.greeting(worker, catalog.Incarnation(c.stamp())), Close: true}
	answer := func() { c.effects.Sends = append(c.effects.Sends, send) }
	if c.leading {
		answer() // it rests on the term alone, and to wait for a slow store could see the worker lost
	} else {
		c.whenDurable(answer)
	}
}

func superseded(by *catalog.Worker) *metadv1.Dismissal {
	return &metadv1.Dismissal{
		Reason:  metadv1.Dismissal_REASON_SUPERSEDED,
		Message: fmt.Sprintf("a newer process, at %s, has registered as worker %s", by.Address, by.Name),
	}
}

// register returns the head's record of the process that w describes, adding it if it is new.
func (c *Coordinator) register(w *catalog.Worker) *catalog.Worker {
	known := c.head.WorkerNamed(w.Name)
	switch {
	case known == nil:
		w.ID, w.Incarnation = c.head.Header().NextWorker, catalog.Incarnation(c.stamp())
		c.logf("worker_joined", w.Name, "joined with parallelism %d", w.Parallelism)
	case known.Nonce != w.Nonce:
		w.ID, w.Cordoned, w.Drained = known.ID, known.Cordoned, known.Drained
		c.logf("worker_restarted", w.Name, "a new process joined with parallelism %d", w.Parallelism)
		c.hangUp(c.members[w.ID].session, superseded(w))
		c.evict(w.ID, fault{kind: WorkerRestarted, cause: fmt.Sprintf("worker %s restarted", w.Name)})
	case known.Lost:
		*w = *known
		w.Lost = false
		c.logf("worker_returned", w.Name, "the same process came back")
	default:
		return known
	}
	c.head.PutWorker(w)
	c.admit(w)
	c.capacityChanged(joinQuiet)
	return w
}

func (c *Coordinator) welcome(s *session, w *catalog.Worker) {
	c.welcomed[w.ID], c.members[w.ID].heard = s, c.now
	c.effects.Sends = append(c.effects.Sends, Send{Session: s.id, Message: c.greeting(w.ID, w.Incarnation)})
}

func (c *Coordinator) greeting(id workerslot.WorkerID, incarnation catalog.Incarnation) *metadv1.AttachResponse {
	header, heartbeat := c.head.Header(), max(uint32(c.heartbeat().Milliseconds()), 1)
	return &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Welcome{Welcome: &metadv1.Welcome{
		ProtocolVersion: protocolVersion, ClusterId: header.ClusterID, Term: uint64(header.Term),
		WorkerId: uint32(id), Incarnation: uint64(incarnation),
		HeartbeatMs: heartbeat, SilenceMs: 3 * heartbeat,
	}}}
}

// detach forgets a stream. Its worker has until its timeout to open another.
func (c *Coordinator) detach(id SessionID) {
	if s := c.sessions[id]; s != nil {
		delete(c.sessions, id)
		m := c.members[s.worker]
		if c.waiting(s.worker) {
			m.heard = c.now
		}
		delete(c.welcomed, s.worker)
		m.session, s.step, c.viewStale = nil, nil, true
		c.forgetListings(s.worker)
		c.excuseForgetter(s.worker)
	}
}

// hangUp ends a stream, if there is one. With a dismissal, the process will not open another.
func (c *Coordinator) hangUp(s *session, dismissal *metadv1.Dismissal) {
	if s == nil {
		return
	}
	send := Send{Session: s.id, Close: true}
	if dismissal != nil {
		send.Message = &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Dismissal{Dismissal: dismissal}}
	}
	c.effects.Sends = append(c.effects.Sends, send)
	c.detach(s.id)
}

// watchWorkers loses the workers that have been silent too long, and forgets the long lost.
func (c *Coordinator) watchWorkers() {
	var silent, gone []*catalog.Worker
	for w := range c.head.Workers() {
		m := c.members[w.ID]
		if !w.Lost && !c.waiting(w.ID) && c.due(m.heard.Add(c.cfg.WorkerTimeout)) {
			silent = append(silent, w)
		} else if w.Lost && !w.Cordoned && c.now.Sub(m.heard) >= forgetAfter && c.actorsOn(w.ID) == 0 {
			gone = append(gone, w)
		}
	}
	for _, w := range silent {
		c.logf("worker_lost", w.Name, "silent for %v", c.cfg.WorkerTimeout)
		c.lose(w, nil)
	}
	for _, w := range gone {
		c.logf("worker_forgotten", w.Name, "lost for %v, and hosts nothing", forgetAfter)
		c.forget(w, nil)
	}
}

func (c *Coordinator) lose(w *catalog.Worker, dismissal *metadv1.Dismissal) {
	lost := *w
	lost.Lost = true
	c.head.PutWorker(&lost)
	c.hangUp(c.members[w.ID].session, dismissal)
	c.evict(w.ID, fault{kind: WorkerLost, cause: fmt.Sprintf("worker %s was lost", w.Name)})
}

func (c *Coordinator) forget(w *catalog.Worker, dismissal *metadv1.Dismissal) {
	c.hangUp(c.members[w.ID].session, dismissal)
	delete(c.members, w.ID)
	c.directory.remove(w.ID)
	c.head.DeleteWorker(w.ID)
}

// evict fails all that depended on a worker's process.
func (c *Coordinator) evict(w workerslot.WorkerID, why fault) {
	for _, j := range c.jobsOn(w) {
		if c.job(j.id) == j && has(j.crew, w) { // an earlier failure may have taken care of it
			c.stir(j.flow)
			c.failAt(j, w, why)
		}
	}
}

func (c *Coordinator) actorsOn(w workerslot.WorkerID) int {
	return c.head.Load(w).Actors + c.prepared[w]
}

// capacityChanged reconsiders every job after the workers, or the room on them, have changed.
func (c *Coordinator) capacityChanged(quiet time.Duration) {
	c.unblockAll()
	c.unsettleAll(quiet)
}
