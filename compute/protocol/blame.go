package protocol

import (
	"slices"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/workerslot"
)

const maxBlamedPeers = 64

// BlameError is an error that comes from a machine or the network, and not from the job. If one is
// in the chain of an error that refuses a change or fails a run, metad is told whom it blames, and
// can run the job elsewhere.
type BlameError struct {
	Err error
	// Peers are the workers that this one cannot reach. With none, this worker blames itself.
	Peers []workerslot.WorkerID
}

// Error returns the text of Err.
func (e *BlameError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *BlameError) Unwrap() error { return e.Err }

// blameOf returns nil for an error that blames no one.
func blameOf(err error) *metadv1.Blame {
	var blame *BlameError
	if !errors.As(err, &blame) {
		return nil
	}
	peers := convert[uint32](slices.Compact(slices.Sorted(slices.Values(blame.Peers))))
	return &metadv1.Blame{Self: len(peers) == 0, PeerIds: peers[:min(len(peers), maxBlamedPeers)]}
}
