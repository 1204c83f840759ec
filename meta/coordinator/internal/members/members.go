// Package members knows which workers are in the cluster, and which stream reaches each.
//
// A worker's record is in the catalog. This package adds what is not stored: its stream, and when it
// was last heard. A stream that breaks costs nothing, so long as the worker opens another within the
// timeout; after that the worker is lost. The package knows nothing of jobs. It tells its caller
// who came and went, and the caller draws the consequences.
package members

import (
	"fmt"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/wire"
	"github.com/metad/metad/workerslot"
)

// A Registry holds the workers of one term.
type Registry struct {
	clock   *clock.Clock
	journal *journal.Journal
	outbox  *wire.Outbox
	timeout time.Duration

	members  map[workerslot.WorkerID]*member
	sessions map[wire.SessionID]*wire.Session
	// welcomed holds the sessions that may be sent orders.
	welcomed map[workerslot.WorkerID]*wire.Session
	closed   []workerslot.WorkerID
	returns  returns
	version  uint64
}

// A member is one incarnation of a worker.
type member struct {
	session *wire.Session
	heard   time.Time
	storage string // as in its Hello
	greeted bool   // a process with its name has been sent a Welcome in this term, or will be
}

// New returns a registry of the catalog's workers, each of which has a full timeout to attach.
func New(c *clock.Clock, j *journal.Journal, o *wire.Outbox, timeout time.Duration) *Registry {
	r := &Registry{
		clock: c, journal: j, outbox: o, timeout: timeout,
		members:  map[workerslot.WorkerID]*member{},
		sessions: map[wire.SessionID]*wire.Session{},
		welcomed: map[workerslot.WorkerID]*wire.Session{},
	}
	for w := range j.Head().Workers() {
		r.track(w)
	}
	return r
}

func (r *Registry) track(w *catalog.Worker) {
	r.outbox.Announce(w.ID, w.Address)
	r.members[w.ID] = &member{heard: r.clock.Now()}
}

// Timeout returns how long a worker may be silent before it is lost.
func (r *Registry) Timeout() time.Duration { return r.timeout }

// Heartbeat returns how often each end of a stream must send something.
func (r *Registry) Heartbeat() time.Duration { return r.timeout / 5 }

// Version grows whenever a stream opens or ends.
func (r *Registry) Version() uint64 { return r.version }

// Session returns a worker's stream, or nil if it cannot be sent orders now.
func (r *Registry) Session(w workerslot.WorkerID) *wire.Session { return r.welcomed[w] }

// Sessions returns the streams that can be sent orders, in the order of their workers' ids.
func (r *Registry) Sessions() (sessions []*wire.Session) {
	for w := range r.journal.Head().Workers() {
		if s := r.welcomed[w.ID]; s != nil {
			sessions = append(sessions, s)
		}
	}
	return sessions
}

// AllAttached reports whether every worker can be sent orders.
func (r *Registry) AllAttached() bool { return len(r.welcomed) == len(r.members) }

// Disconnected returns the workers that have no stream, and are not lost yet, with when each was last heard.
func (r *Registry) Disconnected() map[workerslot.WorkerID]time.Time {
	if len(r.sessions) == len(r.members) {
		return nil
	}
	disconnected := map[workerslot.WorkerID]time.Time{}
	for id, m := range r.members {
		if m.session == nil && !r.IsLost(id) {
			disconnected[id] = m.heard
		}
	}
	return disconnected
}

// IsLost reports whether a worker is lost, or has been forgotten.
func (r *Registry) IsLost(id workerslot.WorkerID) bool {
	w := r.journal.Head().Worker(id)
	return w == nil || w.Lost
}

// StorageID returns the id that a worker gave for its storage, or "" if it has given this leader none.
func (r *Registry) StorageID(id workerslot.WorkerID) string {
	if m := r.members[id]; m != nil {
		return m.storage
	}
	return ""
}

// IsDraining reports whether a worker's actors should move elsewhere.
func (r *Registry) IsDraining(id workerslot.WorkerID) bool {
	w := r.journal.Head().Worker(id)
	return w != nil && w.Draining()
}

// Name returns a worker's name, or its id if it has been forgotten.
func (r *Registry) Name(id workerslot.WorkerID) string {
	if w := r.journal.Head().Worker(id); w != nil {
		return w.Name
	}
	return fmt.Sprint(id)
}

// awaitsWelcome reports whether the worker has said hello, and may say no more until it is welcomed.
func (r *Registry) awaitsWelcome(w workerslot.WorkerID) bool {
	return r.welcomed[w] == nil && r.members[w].session != nil
}

// Detach forgets a stream. Its worker has until its timeout to open another.
func (r *Registry) Detach(id wire.SessionID) {
	s := r.sessions[id]
	if s == nil {
		return
	}
	m := r.members[s.Worker]
	if r.awaitsWelcome(s.Worker) {
		m.heard = r.clock.Now() // it was silent because it waited for us
	}
	delete(r.sessions, id)
	delete(r.welcomed, s.Worker)
	s.Discard()
	m.session, r.closed = nil, append(r.closed, s.Worker)
	r.version++
}

// TakeClosed returns the workers whose streams have ended since the last call. The answers that
// were to come on those streams never will.
func (r *Registry) TakeClosed() []workerslot.WorkerID {
	closed := r.closed
	r.closed = nil
	return closed
}

// HangUp ends a worker's stream, if it has one. With a dismissal, the process will not open another.
func (r *Registry) HangUp(w workerslot.WorkerID, dismissal *metadv1.Dismissal) {
	if s := r.members[w].session; s != nil {
		r.close(s.ID, dismissal)
		r.Detach(s.ID)
	}
}

func (r *Registry) close(id wire.SessionID, dismissal *metadv1.Dismissal) {
	send := wire.Send{Session: id, Close: true}
	if dismissal != nil {
		send.Message = &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Dismissal{Dismissal: dismissal}}
	}
	r.outbox.Post(send)
}
