package exchange

import (
	"context"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

// flushBytes is how much a writer gathers at most, while more input is at hand.
const flushBytes = 64 << 10

// Writer gathers one actor's output.
type Writer struct {
	// Blocked is called when Flush begins to wait for room.
	Blocked func()

	outlet   *Outlet
	actor    workerslot.ActorID
	drafts   []draft // One for each of the outlet's targets.
	partners []int   // As in the outlet.
	begun    []int   // The drafts that have records.

	bytes, records int
	// quota is how many records to gather. It is 0 until the first after a Flush is written.
	quota int
}

// NewWriter returns the writer of an actor. It stays good across a Rewire.
func (o *Outlet) NewWriter(actor workerslot.ActorID) *Writer {
	return &Writer{Blocked: func() {}, outlet: o, actor: actor}
}

// Write copies a record to each edge. It never blocks, and sends nothing until Flush.
func (w *Writer) Write(key, value []byte) {
	if w.records++; w.quota == 0 {
		w.begin()
	}
	ownKey := isOwnKey(key, value)
	for i := range w.outlet.routes {
		switch r := &w.outlet.routes[i]; {
		case r.edge.Type == metadv1.EdgeType_EDGE_TYPE_BROADCAST || len(r.targets) == 1:
			for _, target := range r.targets {
				w.add(target, key, value, ownKey)
			}
		case r.edge.Type == metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE:
			w.add(w.partners[i], key, value, ownKey)
		default:
			w.add(int(r.owners[r.edge.Hash.Of(key, len(r.owners))]), key, value, ownKey)
		}
	}
}

// begin takes on the outlet's routes and windows as they are now.
func (w *Writer) begin() {
	if len(w.drafts) != len(w.outlet.targets) {
		w.drafts = make([]draft, len(w.outlet.targets))
	}
	w.quota, w.partners = w.outlet.quota(), w.outlet.partners[w.actor]
}

func (w *Writer) add(target int, key, value []byte, ownKey bool) {
	d := &w.drafts[target]
	if d.records == 0 {
		w.begun = append(w.begun, target)
	}
	before := len(d.data)
	d.add(key, value, ownKey)
	w.bytes += len(d.data) - before
}

// Written returns the number of records since the last Flush.
func (w *Writer) Written() int { return w.records }

// Room returns how many records are worth writing before a Flush. A barrier would wait behind more.
func (w *Writer) Room() int { return w.outlet.quota() }

// Full reports whether there is enough to flush, even though more input is at hand.
func (w *Writer) Full() bool { return w.bytes >= flushBytes || w.quota > 0 && w.records >= w.quota }

// Flush sends all that was written, and waits for room where there is none.
func (w *Writer) Flush(ctx context.Context) error {
	for _, i := range w.begun {
		to := w.outlet.targets[i]
		frame, records := w.drafts[i].finish()
		frame.ActorId = uint32(to.actor)
		if err := to.link.push(ctx, frame, records, w.Blocked); err != nil {
			return err
		}
	}
	w.begun, w.bytes, w.records, w.quota = w.begun[:0], 0, 0, 0
	return nil
}
