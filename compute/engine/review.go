package engine

import (
	"context"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/operator"
)

var _ compute.ReviewingEngine = (*engine)(nil)

// Review makes the checks of a Prepare, and compares each redefined fragment with what it was.
func (e *engine) Review(_ context.Context, review compute.Review) ([]compute.StateLoss, error) {
	return operator.Review(e.env(), review)
}
