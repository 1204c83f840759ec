package members

import (
	"fmt"
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

const (
	protocolVersion = 1
	maxWorkers      = 100_000
	maxStorageID    = 64
)

// An Arrival is a process whose Hello has been accepted.
type Arrival struct {
	Kind  ArrivalKind
	Hello *metadv1.Hello
	// Worker is the record that the process has once it is registered.
	Worker *catalog.Worker
	// Session is set by Register.
	Session *wire.Session
	stream  wire.SessionID
	warning string
}

// AwaitsWrite lets an arrival wait for its record to be stored. Then it goes to Welcome.
func (*Arrival) AwaitsWrite() {}

// An ArrivalKind says what the leader knew of a process before its Hello.
type ArrivalKind int

// The kinds of arrival.
const (
	Joined      ArrivalKind = iota // its name is new
	Restarted                      // another process had its name
	Returned                       // it was lost
	Reconnected                    // only its stream is new
)

// A Challenge is a Welcome that is followed by a hang-up. A process that asks for a name in use gets
// one, and is registered only when it comes back with the incarnation in it. A dead process cannot do
// that, so its late Hellos cannot take the name from a newer one.
type Challenge struct{ wire.Send }

// AwaitsWrite lets a challenge wait for the term to be stored. Then it goes to the outbox.
func (Challenge) AwaitsWrite() {}

// Accept judges a Hello. It returns nil if it has turned the process away, or challenged it.
// Otherwise the caller must end all that depended on an earlier process, and then call Register.
// The warning, if there is one, goes in its Welcome.
func (r *Registry) Accept(id wire.SessionID, hello *metadv1.Hello, warning string) *Arrival {
	head := r.journal.Head()
	w := &catalog.Worker{
		Name: hello.GetName(), Address: hello.GetAddress(), Labels: hello.GetLabels(), Nonce: hello.GetProcessNonce(),
		Parallelism: int(hello.GetParallelism()), MaxActors: int(hello.GetMaxActors()), Incarnation: catalog.Incarnation(hello.GetIncarnation()),
		Murmur2: slices.Contains(hello.GetCapabilities(), string(metadv1.CapabilityMurmur2)),
	}
	known := head.WorkerNamed(w.Name)
	if dismissal := r.refusal(hello, w, known); dismissal != nil {
		r.close(id, dismissal)
		return nil
	}
	a := &Arrival{Hello: hello, Worker: w, stream: id, warning: warning}
	switch {
	case known == nil:
		a.Kind, w.ID, w.Incarnation = Joined, head.Header().NextWorker, catalog.Incarnation(r.journal.Stamp())
		r.journal.Logf("worker_joined", w.Name, "joined with parallelism %d", w.Parallelism)
	case known.Nonce != w.Nonce && !r.answersChallenge(w, known):
		r.challenge(id, known.ID, warning)
		return nil
	case known.Nonce != w.Nonce:
		a.Kind, w.ID, w.Cordoned, w.Drained = Restarted, known.ID, known.Cordoned, known.Drained
		r.journal.Logf("worker_restarted", w.Name, "a new process joined with parallelism %d", w.Parallelism)
		r.HangUp(w.ID, superseded(w))
	case known.Lost:
		a.Kind, a.Worker = Returned, renewed(known, w)
		r.journal.Logf("worker_returned", w.Name, "the same process came back")
	default:
		a.Kind, a.Worker = Reconnected, renewed(known, w)
	}
	return a
}

// renewed returns the record of a known process that has said hello again: the same one, if it is still true.
// A record that a leader of the first release wrote does not say whether the process knows murmur2.
func renewed(known, said *catalog.Worker) *catalog.Worker {
	if !known.Lost && known.Murmur2 == said.Murmur2 {
		return known
	}
	next := *known
	next.Lost, next.Left, next.Murmur2 = false, false, said.Murmur2
	return &next
}

// refusal returns why a process must exit, if it must.
func (r *Registry) refusal(hello *metadv1.Hello, w, known *catalog.Worker) *metadv1.Dismissal {
	refuse := func(format string, args ...any) *metadv1.Dismissal {
		return &metadv1.Dismissal{Reason: metadv1.Dismissal_REASON_REFUSED, Message: quote.Clip(fmt.Sprintf(format, args...))}
	}
	cluster := r.journal.Head().Header().ClusterID
	switch err := w.Validate(); {
	case hello.GetProtocolVersion() != protocolVersion:
		return refuse("the worker speaks protocol version %d, and metad version %d", hello.GetProtocolVersion(), protocolVersion)
	case err != nil:
		return refuse("%v", err)
	case len(hello.GetStorageId()) > maxStorageID:
		return refuse("the worker's storage id is over %d bytes", maxStorageID)
	case hello.GetClusterId() != "" && hello.GetClusterId() != cluster:
		return refuse("the worker belongs to cluster %q, and this is cluster %q", hello.GetClusterId(), cluster)
	case catalog.Term(hello.GetTerm()) > r.journal.Head().Header().Term: // package rewind has not believed it
		return refuse("the worker claims term %d, which no leader of this cluster can have had", hello.GetTerm())
	case known == nil && len(r.members) >= maxWorkers:
		return refuse("the cluster already has %d workers", maxWorkers)
	case known != nil && known.Nonce != w.Nonce && w.Incarnation != 0 && w.Incarnation < known.Incarnation:
		return superseded(known)
	}
	return nil
}

func superseded(by *catalog.Worker) *metadv1.Dismissal {
	return &metadv1.Dismissal{
		Reason:  metadv1.Dismissal_REASON_SUPERSEDED,
		Message: fmt.Sprintf("a newer process, at %s, has registered as worker %s", by.Address, by.Name),
	}
}

// answersChallenge reports whether a process was given its incarnation after the holder of its name was.
func (r *Registry) answersChallenge(w, holder *catalog.Worker) bool {
	return holder.Incarnation < w.Incarnation && w.Incarnation <= catalog.Incarnation(r.journal.LastStamp())
}

func (r *Registry) challenge(id wire.SessionID, worker workerslot.WorkerID, warning string) {
	r.members[worker].greeted = true
	c := Challenge{wire.Send{Session: id, Message: r.greeting(worker, catalog.Incarnation(r.journal.Stamp()), warning), Close: true}}
	// Only the term has to be stored. Waiting for other edits on a slow store could get the worker lost.
	if r.journal.TermStored() || !r.journal.Defer(c) {
		r.outbox.Post(c.Send)
	}
}

// Register records an accepted process, and gives it its session. It reports whether the process may
// be welcomed now. If not, the arrival comes back from the journal once its record is stored.
func (r *Registry) Register(a *Arrival) bool {
	w := a.Worker
	r.hear(w.ID)
	if r.journal.Head().Worker(w.ID) != w {
		r.journal.Head().PutWorker(w)
		r.track(w)
	}
	r.HangUp(w.ID, nil)
	a.Session = r.outbox.Open(a.stream, w.ID, a.Hello.GetCapabilities())
	r.journal.SetLacksOrigin(w.ID, !a.Session.Has(metadv1.CapabilityOrigin))
	*r.members[w.ID] = member{greeted: true, session: a.Session, heard: r.clock.Now(), storage: a.Hello.GetStorageId()}
	r.sessions[a.stream] = a.Session
	r.version++
	stored := r.journal.TermStored() && r.journal.Durable().Worker(w.ID) == w
	return stored || !r.journal.Defer(a)
}

// Welcome lets a registered process be sent orders. It reports false if its stream has ended meanwhile.
func (r *Registry) Welcome(a *Arrival) bool {
	if r.sessions[a.stream] != a.Session {
		return false
	}
	w := a.Worker
	r.welcomed[w.ID], r.members[w.ID].heard = a.Session, r.clock.Now()
	r.outbox.Post(wire.Send{Session: a.stream, Message: r.greeting(w.ID, w.Incarnation, a.warning)})
	return true
}

// MayHaveGreeted reports whether a process with this name can have had a Welcome in this term.
func (r *Registry) MayHaveGreeted(name string) bool {
	w := r.journal.Head().WorkerNamed(name)
	return w == nil || r.members[w.ID].greeted // one that is not known may have been removed since
}

func (r *Registry) greeting(id workerslot.WorkerID, incarnation catalog.Incarnation, warning string) *metadv1.AttachResponse {
	header, heartbeat := r.journal.Head().Header(), max(uint32(r.Heartbeat().Milliseconds()), 1)
	var capabilities []string
	for _, c := range metadv1.Capabilities() {
		capabilities = append(capabilities, string(c))
	}
	return &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Welcome{Welcome: &metadv1.Welcome{
		ProtocolVersion: protocolVersion, Capabilities: capabilities, ClusterId: header.ClusterID, Term: uint64(header.Term),
		WorkerId: uint32(id), Incarnation: uint64(incarnation),
		HeartbeatMs: heartbeat, SilenceMs: 3 * heartbeat, Warning: warning,
	}}}
}
