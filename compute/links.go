package compute

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/workerslot"
)

// links checks and watches the ways from this worker to those that its jobs send to. A peer has one
// watcher, however many jobs send to it. For an engine that is no LinkEngine, it does nothing.
type links struct {
	pinger pinger

	mu      sync.Mutex
	peersOf map[Host]map[Peer]bool
	watches map[Peer]*watch
}

// A watch is the goroutine that pings one peer, and the runs that send to that peer.
type watch struct {
	runs map[Host]bool
	stop context.CancelFunc
}

func newLinks(engine Engine) *links {
	l := &links{peersOf: map[Host]map[Peer]bool{}, watches: map[Peer]*watch{}}
	l.pinger.engine, _ = engine.(LinkEngine)
	l.pinger.unreachable = map[Peer]time.Time{}
	return l
}

// receivers returns the other workers that a run sends to under a plan.
func receivers(run Host, plan *Plan) map[Peer]bool {
	workers := map[workerslot.WorkerID]bool{}
	for _, edge := range plan.Edges {
		if len(plan.Fragment(edge.From).Actors) > 0 { // Another job's run sends on an edge that starts there.
			for _, worker := range edge.Receivers(run.Worker) {
				workers[worker] = true
			}
		}
	}
	delete(workers, run.Worker)
	peers := make(map[Peer]bool, len(workers))
	for worker := range workers {
		peers[Peer{Cluster: run.Cluster, Worker: worker, Address: run.Address(worker)}] = true
	}
	return peers
}

// check pings the peers that a plan adds to a run's, and blames those that do not answer.
func (l *links) check(ctx context.Context, run Host, plan *Plan) error {
	if l.pinger.engine == nil {
		return nil
	}
	added := receivers(run, plan)
	l.mu.Lock()
	maps.DeleteFunc(added, func(peer Peer, _ bool) bool { return l.peersOf[run][peer] })
	l.mu.Unlock()

	peers := slices.SortedFunc(maps.Keys(added), func(a, b Peer) int { return cmp.Compare(a.Worker, b.Worker) })
	results := make([]error, len(peers))
	var pings sync.WaitGroup
	for i, peer := range peers {
		pings.Go(func() { results[i] = l.pinger.reach(ctx, peer, l.pinger.patienceFor(peer)) })
	}
	pings.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	return blameLinks(peers, results)
}

// blameLinks returns nil if no peer's result is an error.
func blameLinks(peers []Peer, results []error) error {
	blame := &BlameError{Err: cmp.Or(results...)}
	for i, err := range results {
		if err != nil {
			blame.Peers = append(blame.Peers, peers[i].Worker)
		}
	}
	if len(blame.Peers) == 0 {
		return nil
	}
	if others := len(blame.Peers) - 1; others > 0 {
		blame.Err = errors.Newf("%w (and %d more of its peers)", blame.Err, others)
	}
	return blame
}

// follow watches the peers of a plan that is now in force, in place of the run's earlier ones,
// until ctx, which is the run's, ends.
func (l *links) follow(ctx context.Context, run Host, plan *Plan) {
	if l.pinger.engine == nil {
		return
	}
	peers := receivers(run, plan)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.peersOf[run] == nil {
		context.AfterFunc(ctx, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.setPeers(run, nil)
			delete(l.peersOf, run)
		})
	}
	l.setPeers(run, peers)
}

// setPeers needs l.mu held.
func (l *links) setPeers(run Host, peers map[Peer]bool) {
	for peer := range l.peersOf[run] {
		if w := l.watches[peer]; !peers[peer] {
			if delete(w.runs, run); len(w.runs) == 0 {
				w.stop()
				delete(l.watches, peer)
			}
		}
	}
	for peer := range peers {
		if l.watches[peer] == nil {
			ctx, stop := context.WithCancel(run.worker.ctx)
			l.watches[peer] = &watch{runs: map[Host]bool{}, stop: stop}
			go l.watch(ctx, peer, l.watches[peer])
		}
		l.watches[peer].runs[run] = true
	}
	l.peersOf[run] = peers
}

// watch pings a peer until ctx ends. When the peer cannot be reached, it fails the runs that send to it.
func (l *links) watch(ctx context.Context, peer Peer, w *watch) {
	for {
		_, times := l.pinger.leader()
		if !sleep(ctx, times.interval) {
			return
		}
		err := l.pinger.reach(ctx, peer, times.runPatience)
		if err == nil || ctx.Err() != nil {
			continue
		}
		l.mu.Lock()
		runs := slices.Collect(maps.Keys(w.runs))
		l.mu.Unlock()
		for _, run := range runs {
			run.Fail(0, &BlameError{Err: err, Peers: []workerslot.WorkerID{peer.Worker}})
		}
	}
}
