package sim

import (
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/protocol"
)

// forgetful begins the name of an operator that cannot take over another's state.
const forgetful = "forgetful"

// losesState is the model engine's rule for a fragment whose operator changes.
func losesState(before, after string) bool {
	return before != after && strings.HasPrefix(after, forgetful)
}

// review judges a job as a request would leave it.
func (p *process) review(order protocol.Order, review protocol.Review) {
	var result protocol.Result
	if p.weather.brokenJob == review.Name || p.strikes(p.weather.failedBuild) {
		p.note("review failed", p.name)
		result.Err = errors.New("the build would fail")
	}
	for _, was := range review.Redefined {
		if losesState(was.Before.Operator, review.After.Fragment(was.Before.ID).Operator) {
			p.note("loss of state foreseen", p.name)
			result.Losses = append(result.Losses, protocol.StateLoss{Fragment: was.Before.ID, Reason: "its operator forgets"})
		}
	}
	d := p.delay(5*ms, p.weather.slowBuild)
	if p.strikes(p.weather.stuckBuild) || p.weather.stuckWorker == p.name {
		p.note("review stuck", p.name)
		d = 2 * p.config.CheckpointTimeout
	}
	p.later(d, func() { p.machine.Done(order, result) })
}
