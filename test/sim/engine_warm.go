package sim

import (
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/protocol"
)

// warmSteps is how often the model engine tells of its progress with one copy.
const warmSteps = 3

// A warmCopy is what a process has fetched of the vnodes that it may gain.
type warmCopy struct {
	protocol.Warm
	// whole is the epoch that it was last brought up to, or 0.
	whole    protocol.Epoch
	fetching bool
}

// stateBytes returns the size of a run's state. All vnodes are of one size.
func (r *run) stateBytes() map[protocol.FragmentID]uint64 {
	sizes := map[protocol.FragmentID]uint64{}
	for _, s := range r.stages {
		sizes[s.ID] = r.vnodeBytes * uint64(s.VNodes().Len())
	}
	return sizes
}

// warm fetches the whole state at first, and later the epochs that it lacks, ten times as fast as they were written.
func (p *process) warm(order protocol.Order, task protocol.Warm) {
	if p.copies[task.ID] == nil {
		p.copies[task.ID] = &warmCopy{}
	}
	c, bytes, took := p.copies[task.ID], p.vnodeBytes*uint64(task.VNodes.Len()), p.delay(20*ms, p.weather.slowWarm)
	p.audit.beganWarm(p, c, task)
	if c.Warm, c.fetching = task, true; c.whole != 0 {
		p.note("copy caught up", p.name)
		lacking := p.storage.epochsBetween(task.Fragment.ID, c.whole, task.Epoch)
		bytes, took = bytes/1000*uint64(lacking), took+time.Duration(lacking)*p.config.CheckpointInterval/10
	} else {
		took += p.warmTime
	}
	if p.strikes(p.weather.stuckWarm) || p.weather.stuckWarmer == p.name {
		p.note("copy stuck", p.name)
		return
	}
	var err error
	if p.strikes(p.weather.failedWarm) {
		p.note("copy failed", p.name)
		err = errors.New("the storage cannot be read")
	}
	for step := range int64(warmSteps) {
		p.later(took*time.Duration(step)/warmSteps, func() { p.machine.WarmProgress(task, bytes*uint64(step)/warmSteps, bytes) })
	}
	p.later(took+1, func() {
		if c.fetching = false; err == nil {
			c.whole = task.Epoch
		}
		p.machine.Done(order, protocol.Result{Err: err})
	})
}

func (p *process) endWarm(id protocol.WarmID) {
	if p.copies[id].fetching {
		p.note("copy given up", p.name)
	}
	delete(p.copies, id)
}

// noteWarmth says whether the vnodes that a change has brought had been copied, and how long ago.
func (r *run) noteWarmth(c protocol.Commit, fragment protocol.FragmentID) {
	if c.Start || r.vnodeBytes == 0 {
		return
	}
	var whole protocol.Epoch
	for _, copied := range r.copies {
		if copied.Fragment.ID == fragment && c.Change.Gained(fragment).Minus(copied.VNodes).Len() == 0 {
			whole = max(whole, copied.whole)
		}
	}
	if whole == 0 {
		r.note("vnodes arrived cold", r.name)
		return
	}
	r.note("vnodes arrived warm", r.name)
	// The change's own epoch is always left to load, and so may be a checkpoint that it had to wait for.
	if r.storage.epochsBetween(fragment, whole, c.Epoch) > 2 {
		r.note("vnodes arrived over an epoch behind", r.name)
	}
}

// epochsBetween counts a fragment's epochs after one, up to and including another.
func (s storage) epochsBetween(id protocol.FragmentID, after, last protocol.Epoch) (n int) {
	for ; last > after && s.file(id, last) != nil; n++ {
		last = s.file(id, last).previous
	}
	return n
}
