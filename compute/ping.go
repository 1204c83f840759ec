package compute

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/workerslot"
)

// LinkEngine is an Engine whose workers send records to each other. The library pings each worker
// that a job sends to. It refuses a change whose new peers do not answer, and fails a job whose
// peer stops answering, and tells metad which links are to blame.
type LinkEngine interface {
	Engine

	// Ping returns nil once a message has gone to the peer and back, by the way that records take.
	// It must return when ctx ends. A peer that is busy, or has no room for records, must still answer.
	Ping(ctx context.Context, peer Peer) error
}

// Peer is another worker.
type Peer struct {
	Cluster string
	Worker  workerslot.WorkerID
	// Address is its Config.Address.
	Address string
}

const (
	// pingPause is the time from a ping that failed to the next.
	pingPause = 50 * time.Millisecond
	// maxPreparePatience keeps a refusal well within the 30 s that metad waits for a Prepare.
	maxPreparePatience = 10 * time.Second
	// unreachableMemory is how long a peer that was given up on is remembered.
	unreachableMemory = time.Hour
)

// pingTimes follow from metad's worker timeout. Each patience is longer than that, so that metad
// finds a dead peer, and stops its jobs, before anyone blames the link to it.
type pingTimes struct {
	interval                     time.Duration // Between the pings of a healthy link.
	attempt                      time.Duration // For one ping.
	preparePatience, runPatience time.Duration
	frozen                       time.Duration // A try that takes longer shows that this process was paused.
}

func pingTimesFor(silence time.Duration) pingTimes {
	timeout := max(silence*5/3, time.Second)
	return pingTimes{
		interval: timeout / 5, attempt: min(timeout*2/5, maxPreparePatience/2),
		preparePatience: min(timeout*5/4, maxPreparePatience), runPatience: timeout * 3 / 2,
		frozen: timeout / 2,
	}
}

// A pinger decides whether a peer can be reached. It is safe for concurrent use.
type pinger struct {
	engine LinkEngine // Nil if the engine has no links.

	mu          sync.Mutex
	term        uint64 // That of the leader, or 0 while the worker is not attached.
	times       pingTimes
	unreachable map[Peer]time.Time // When each was last given up on, if it has not answered since.
}

func (p *pinger) attached(term uint64, silence time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.term, p.times = term, pingTimesFor(silence)
}

func (p *pinger) detached() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.term = 0
}

func (p *pinger) leader() (term uint64, times pingTimes) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.term, p.times
}

// patienceFor returns how long a Prepare waits for a peer. That holds up the job's checkpoints, so a
// peer that has already outlasted one full wait, and so is not simply dead, gets a single ping.
func (p *pinger) patienceFor(peer Peer) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, known := p.unreachable[peer]; known {
		return p.times.attempt
	}
	return p.times.preparePatience
}

// reach pings a peer until it answers, ctx ends, or it has been silent for as long as patience.
// Only time under one leader counts, since each new leader gives a dead worker a full timeout. So does
// a leader that wakes from a pause, and it may have been paused along with this process.
func (p *pinger) reach(ctx context.Context, peer Peer, patience time.Duration) error {
	term, times := p.leader()
	for left := patience; ; {
		began := time.Now()
		err := p.ping(ctx, peer, min(times.attempt, max(left, times.attempt/4)))
		if err == nil {
			p.record(peer, true)
			return nil
		}
		if !sleep(ctx, pingPause) {
			return ctx.Err()
		}
		took := time.Since(began)
		left -= min(took, times.attempt+pingPause) // Any more is a pause of this process.
		if now, _ := p.leader(); now == 0 || now != term || took > times.frozen {
			term, left = now, patience
		}
		if left <= 0 {
			p.record(peer, false)
			return errors.Wrapf(err, "cannot reach worker %d at %s", peer.Worker, peer.Address)
		}
	}
}

func (p *pinger) ping(ctx context.Context, peer Peer, limit time.Duration) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = errors.Newf("panic: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.engine.Ping(ctx, peer)
}

func (p *pinger) record(peer Peer, reached bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if reached {
		delete(p.unreachable, peer)
		return
	}
	maps.DeleteFunc(p.unreachable, func(_ Peer, when time.Time) bool { return time.Since(when) > unreachableMemory })
	p.unreachable[peer] = time.Now()
}

// sleep returns false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
