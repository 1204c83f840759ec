package compute

import (
	"context"
	"time"

	"github.com/metad/metad/compute/protocol"
)

// reviewTimeout is longer than metad waits for a verdict.
const reviewTimeout = 30 * time.Second

// ReviewingEngine is an Engine that judges a change before metad acts on it: an update that redefines
// a job, and a change to the layouts of a suspended job. Without it, metad cannot know that an update
// loses a fragment's state.
type ReviewingEngine interface {
	Engine

	// Review returns the fragments whose state would be lost, and metad then refuses the request unless
	// it allows that. An error refuses it in any case. Review runs beside the job's calls, perhaps on a
	// worker that does not have the job, and for dry runs too. It should be quick, and must change nothing.
	Review(ctx context.Context, review Review) ([]StateLoss, error)
}

// These are defined, with their fields, in package protocol.
type (
	// Review is a job as a request would leave it.
	Review = protocol.Review
	// Redefinition is a fragment as it is before an update.
	Redefinition = protocol.Redefinition
	// StateLoss names a fragment whose saved state an update would not keep.
	StateLoss = protocol.StateLoss
)

// review has no objection on behalf of an engine that does not review, which metad never asks.
func (w *worker) review(task Review) (result protocol.Result) {
	if engine, ok := w.engine.(ReviewingEngine); ok {
		ctx, cancel := context.WithTimeout(w.ctx, reviewTimeout)
		defer cancel()
		result.Losses, result.Err = engine.Review(ctx, task)
	}
	return result
}
