package main

import (
	"context"
	"net/http"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/snapshot"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

// shard is the keys and values of one vnode.
type shard map[string][]byte

// store is the compute.Job: one run on this node.
type store struct {
	host  *compute.Host
	ended <-chan struct{}

	mu     sync.Mutex // Against requests: the calls from metad come one at a time.
	shards *snapshot.State[shard]
	vnodes int // How many the job has; 0 until Load is first called.
	hash   vnode.Hash
	asked  map[vnode.ID]float32 // Requests, since Load last took them.
	saving chan struct{}        // Closed once the last barrier has committed.
	next   chan struct{}        // The same for the barrier to come.
}

// do applies a request at once, and answers when a checkpoint that has it has committed.
func (s *store) do(method, key string, value []byte) (status int, answer []byte) {
	s.mu.Lock()
	status, answer = s.shards.Of(key).apply(method, key, value)
	if s.vnodes > 0 {
		s.asked[s.hash.OfString(key, s.vnodes)]++
	}
	committed := s.next
	s.mu.Unlock()

	s.host.Hungry() // Start the next barrier now, not at the interval.
	select {
	case <-committed:
		return status, answer
	case <-s.ended:
		return http.StatusServiceUnavailable, nil
	}
}

func (s *shard) apply(method, key string, value []byte) (status int, answer []byte) {
	if s == nil { // The vnode is moving, or the mapping has yet to say that it has.
		return http.StatusServiceUnavailable, nil
	}
	if method == http.MethodPut {
		if *s == nil {
			*s = shard{}
		}
		(*s)[key] = value
		return http.StatusOK, nil
	}
	if stored, found := (*s)[key]; found {
		return http.StatusOK, stored
	}
	return http.StatusNotFound, nil
}

func (s *store) Prepare(_ context.Context, change *compute.Change) error {
	if len(change.After.Fragments) != 1 || change.After.Fragments[0].Name != fragment || len(change.Next) > 0 {
		return errors.New("the job has one fragment, " + fragment + ", and cannot be redefined")
	}
	return nil
}

func (s *store) Abort() {}

func (s *store) Barrier(_ context.Context, barrier compute.Barrier) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saving, s.next = s.next, make(chan struct{})
	return s.shards.Barrier(barrier)
}

func (s *store) Commit(_ context.Context, commit compute.Commit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !commit.Start { // A recovery has no barrier.
		close(s.saving)
	}
	return s.shards.Commit(commit)
}

// Load makes the store a compute.LoadJob, so that metad top shows its requests and its hot vnodes.
func (s *store) Load(f compute.Fragment, actor workerslot.Actor) compute.ActorLoad {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vnodes, s.hash = f.Layout.VNodeCount(), f.Hash
	load := compute.ActorLoad{RecordsIn: new(uint64)}
	for v := range actor.VNodes.All() {
		load.VNodeLoads = append(load.VNodeLoads, s.asked[v])
		*load.RecordsIn += uint64(s.asked[v])
		delete(s.asked, v)
	}
	return load
}
