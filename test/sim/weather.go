package sim

import "time"

// weather is how often small things go wrong. In the zero weather, nothing does.
type weather struct {
	slowMessage, slowDial, slowWrite, slowElection, slowBuild, slowActor, slowPlan hazard

	brokenStream, doubtfulWrite            hazard
	failedBuild, stuckBuild, failedListing hazard
	slowWarm, failedWarm, stuckWarm        hazard
	impatientClient, lostAnswer            hazard

	// Builds of this job always fail, and those on this worker always get stuck.
	brokenJob, stuckWorker string
	// Copies of state on this worker always get stuck.
	stuckWarmer string
}

// A hazard strikes one time in so many, and never if that is zero. If it delays, then for up to so long.
type hazard struct {
	oneIn int
	upTo  time.Duration
}

func (w *world) strikes(h hazard) bool { return h.oneIn > 0 && w.oneIn(h.oneIn) }

// delay returns how long something takes: no more than usual, unless the hazard strikes.
func (w *world) delay(usual time.Duration, h hazard) time.Duration {
	if w.strikes(h) {
		return w.upTo(h.upTo)
	}
	return w.upTo(usual)
}

// drawWeather leaves out some hazards and makes others common, so that seeds differ in kind.
func (w *world) drawWeather() weather {
	draw := func(oneIn int, upTo time.Duration) hazard {
		return hazard{oneIn: pick(w.dice, 0, oneIn, 4*oneIn), upTo: pick(w.dice, upTo, upTo/5)}
	}
	timeout := w.config.WorkerTimeout
	return weather{
		slowMessage: draw(20, timeout/3), slowDial: draw(1, timeout), slowWrite: draw(5, timeout*3/2),
		slowElection: draw(1, 2*timeout), slowBuild: draw(4, timeout/2), slowActor: draw(15, timeout/3),
		slowPlan:     draw(2, timeout/2),
		brokenStream: draw(20, 0), doubtfulWrite: draw(25, 0),
		failedBuild: draw(25, 0), stuckBuild: draw(150, 0), failedListing: draw(4, 0),
		slowWarm: draw(1, 2*timeout), failedWarm: draw(2, 0), stuckWarm: draw(40, 0),
		impatientClient: draw(2, 0), lostAnswer: draw(3, 0),
	}
}
