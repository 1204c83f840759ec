package main

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
)

// node is the compute.Engine.
type node struct {
	disk disk

	mu     sync.Mutex
	latest *store
}

// request has a status and an answer by the time done is closed.
type request struct {
	method, key string
	value       []byte
	status      int
	answer      []byte
	done        chan struct{}
}

func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	if err != nil || r.Method != http.MethodGet && r.Method != http.MethodPut {
		http.Error(w, "GET a key, or PUT at most 1 MiB", http.StatusBadRequest)
		return
	}
	n.mu.Lock()
	s := n.latest
	n.mu.Unlock()
	q := &request{method: r.Method, key: keyOf(r), value: value, done: make(chan struct{})}
	if s == nil || !s.submit(q) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	w.WriteHeader(q.status)
	_, _ = w.Write(q.answer)
}

func (n *node) Open(ctx context.Context, host *compute.Host) (compute.Job, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if host.Name != "kv" || ctx.Err() != nil { // A run that has ended must not displace the next.
		return nil, errors.New("this node serves only the current run of the job kv")
	}
	n.latest = &store{disk: n.disk, host: host, ended: ctx.Done(), queue: make(chan *request, 1024), shards: shards{}}
	return n.latest, nil
}

func (n *node) Forget(_ context.Context, cluster string, fragment compute.FragmentID) error {
	return n.disk.remove(cluster, fragment, func(compute.Epoch) bool { return true })
}

// store is the compute.Job: one run on this node. Its calls come one at a time, so it needs no lock.
type store struct {
	disk  disk
	host  *compute.Host
	ended <-chan struct{}
	queue chan *request

	fragment compute.Fragment
	shards   shards     // Those that this node owns.
	applied  []*request // At the last barrier.
}

// submit waits for the checkpoint that has a request. It gives up if the queue is full, or the run ends.
func (s *store) submit(q *request) bool {
	select {
	case s.queue <- q:
		s.host.Hungry() // Start the next barrier now, not at the interval.
	default:
		return false
	}
	select {
	case <-q.done:
		return true
	case <-s.ended:
		return false
	}
}

func (s *store) Prepare(_ context.Context, change *compute.Change) error {
	if len(change.After.Fragments) != 1 || len(change.Next) > 1 {
		return errors.New("the job must have one fragment")
	}
	s.fragment = change.After.Fragments[0]
	return nil
}

func (s *store) Abort() {}

func (s *store) Barrier(_ context.Context, barrier compute.Barrier) error {
	for range len(s.queue) {
		q := <-s.queue
		shard := s.shards[vnode.OfString(q.key, s.fragment.Layout.VNodeCount())]
		switch value, found := shard[q.key]; {
		case shard == nil: // The router's mapping trails a reschedule.
			q.status = http.StatusServiceUnavailable
		case q.method == http.MethodPut:
			q.status, shard[q.key] = http.StatusOK, q.value
		case found:
			q.status, q.answer = http.StatusOK, value
		default:
			q.status = http.StatusNotFound
		}
		s.applied = append(s.applied, q)
	}
	return s.disk.save(s.host, s.fragment.ID, barrier.Epoch, s.shards)
}

func (s *store) Commit(_ context.Context, commit compute.Commit) error {
	for _, q := range s.applied {
		close(q.done)
	}
	s.applied = nil
	if change := commit.Change; change != nil {
		for v := range change.Lost(s.fragment.ID).All() {
			delete(s.shards, v)
		}
		if err := s.disk.load(s.host, change.After.Fragments[0], commit.Epoch, change.Gained(s.fragment.ID), s.shards); err != nil {
			return err
		}
	}
	return s.disk.remove(s.host.Cluster, s.fragment.ID, func(e compute.Epoch) bool {
		return e < commit.Epoch && !slices.Contains(commit.Keep, e)
	})
}
