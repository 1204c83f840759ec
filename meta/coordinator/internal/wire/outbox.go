// Package wire turns the leader's orders into messages, and gathers them so that each worker gets
// one message for each step. It decides nothing about who is told what.
package wire

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/workerslot"
)

// SessionID identifies one stream from a worker. The driver never gives one out twice.
type SessionID uint64

// A Send is a message for a worker, the end of its stream, or the one and then the other.
// Messages share the contents of their items, so those must not be changed.
type Send struct {
	Session SessionID
	Message *metadv1.AttachResponse
	Close   bool
}

// An Outbox holds what the current step will send. The zero value is ready for use.
type Outbox struct {
	sends []Send
	// pending are the sessions that have been given a Step since the last Flush.
	pending   []*Session
	directory directory
}

// Open returns the session for a worker's stream, given the capabilities that its Hello listed.
func (o *Outbox) Open(id SessionID, worker workerslot.WorkerID, capabilities []string) *Session {
	unshared := func(c metadv1.Capability) bool { return !slices.Contains(capabilities, string(c)) }
	return &Session{ID: id, Worker: worker, outbox: o, shared: slices.DeleteFunc(metadv1.Capabilities(), unshared)}
}

// Post sends a message of its own, ahead of this step's orders.
func (o *Outbox) Post(send Send) { o.sends = append(o.sends, send) }

// Announce records a worker's address. Each session is told before the next Prepare that it is sent.
func (o *Outbox) Announce(w workerslot.WorkerID, address string) { o.directory.announce(w, address) }

// Withdraw forgets a worker's address.
func (o *Outbox) Withdraw(w workerslot.WorkerID) { o.directory.remove(w) }

// Flush returns all that is to be sent, and empties the outbox. Steps pass on the stored revision if it is new to their stream.
func (o *Outbox) Flush(stored catalog.Revision) []Send {
	sends := o.sends
	for _, s := range o.pending {
		if s.step != nil {
			if s.revision != stored {
				s.revision, s.step.Revision = stored, uint64(stored)
			}
			message := &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Step{Step: s.step}}
			sends, s.step = append(sends, Send{Session: s.ID, Message: message}), nil
		}
	}
	clear(o.pending)
	o.sends, o.pending = nil, o.pending[:0]
	return sends
}
