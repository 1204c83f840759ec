package sim

import (
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/metad/metad/meta/coordinator"
)

const (
	stormLength = 5 * time.Second
	// calmLimit is how long a healed cluster has to converge: a checkpoint timeout, the longest back-off, and more.
	calmLimit = 28 * time.Second
)

// A storm is a world in which one seed chooses the requests and the faults.
type storm struct {
	*world
	requester requester
	over      bool
	// capped says whether workers may have a max_actors.
	capped bool
	// mixed says whether workers may lack capabilities, as during a rolling upgrade.
	mixed bool
}

// simulate takes a cluster through a seed's storm, heals it, and waits for it to converge.
// Some seeds then go on with a fault that never heals.
func simulate(seed uint64, cheat cheat, trace io.Writer) (w *world) {
	w = newWorld(seed, coordinator.Config{WorkerTimeout: time.Second, CheckpointTimeout: 8 * time.Second})
	w.config.CheckpointInterval, w.config.AutoScale = pick(w.dice, 200*ms, 500*ms, 700*ms), !w.oneIn(4)
	w.config.MaxInlinePlan = pick(w.dice, 0, 1, 64)
	w.vnodeBytes = pick[uint64](w.dice, 0, 1<<20)
	w.config.KeepBackups = w.between(1, 2)
	w.cheat, w.audit.lenient, w.trace = cheat, cheat != honest, trace
	defer func() {
		if p := recover(); p != nil {
			w.audit.failf("nothing panics", "%v\n%s", p, debug.Stack())
		}
	}()
	s := &storm{world: w, requester: requester{w}, capped: w.oneIn(3), mixed: w.oneIn(2)}
	if seed%3 == 0 {
		w.measureEvery(80 * ms)
		s.every(600*ms, s.loadActs())
	}
	for range w.between(2, 4) {
		s.join()
	}
	w.run(20 * ms)
	for range w.between(1, 3) {
		w.ask(s.requester.create())
	}
	w.weather = w.drawWeather()
	s.every(pick(w.dice, 250*ms, 600*ms), s.requests())
	s.every(pick(w.dice, 400*ms, time.Second, 3*time.Second), s.faults())
	saves := w.oneIn(2)
	if saves {
		s.every(pick(w.dice, 300*ms, time.Second), s.savepointActs())
	}
	w.run(stormLength)
	s.heal()
	if w.converge(calmLimit); saves && w.oneIn(2) {
		w.letGo()
		w.converge(calmLimit)
		if (seed%defectOneIn == 0 || cheat == spreadingDefect) && len(w.audit.violations) == 0 {
			s.suffer()
		}
	}
	return w
}

// every acts at random until the storm is over. Some acts come in bursts, to land inside each other's rounds.
func (s *storm) every(limit time.Duration, acts []func()) {
	s.after(s.delay(limit, hazard{oneIn: 3, upTo: 15 * ms}), func() {
		if !s.over {
			pick(s.dice, acts...)()
			s.every(limit, acts)
		}
	})
}

// some returns about two in three of the acts, so that a seed dwells on a few.
func (s *storm) some(acts ...func()) []func() {
	chosen := []func(){pick(s.dice, acts...)}
	for _, act := range acts {
		if !s.oneIn(3) {
			chosen = append(chosen, act)
		}
	}
	return chosen
}

// heal ends the bad weather. Freezes and partitions run out by themselves. Some workers stay dead.
func (s *storm) heal() {
	s.tracef("the storm is over")
	s.over, s.weather, s.onSend = true, weather{}, nil
	if s.meter != nil {
		s.meter.stopped = true
	}
	// Only a worker can delete state, so one must outlive all that is still to take effect.
	spare := s.drawWorker(fmt.Sprint("spare", s.nextSerial()))
	var watch func()
	watch = func() {
		if len(s.processes) == 0 {
			s.start(spare)
		}
		s.after(s.config.WorkerTimeout, watch)
	}
	watch()
}
