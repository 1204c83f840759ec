package main

import (
	"context"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
)

// store is the compute.Job: one run on this node.
type store struct {
	host  *compute.Host
	ended <-chan struct{}
	dir   string
	files files

	mu           sync.Mutex // Against requests: the calls from metad come one at a time.
	vnodes       int
	shards       shards        // Those that this node owns.
	saving, next chan struct{} // Closed once the last barrier, and the one to come, has committed.
}

// do applies a request at once, and answers when a checkpoint that has it has committed.
func (s *store) do(method, key string, value []byte) (status int, answer []byte) {
	s.mu.Lock()
	shard, committed := s.shards[vnode.OfString(key, s.vnodes)], s.next
	switch stored, found := shard[key]; {
	case shard == nil: // The vnode is moving, or the router has yet to hear that it has.
		status = http.StatusServiceUnavailable
	case method == http.MethodPut:
		status, shard[key] = http.StatusOK, value
	case found:
		status, answer = http.StatusOK, stored
	default:
		status = http.StatusNotFound
	}
	s.mu.Unlock()
	s.host.Hungry() // Start the next barrier now, not at the interval.
	select {
	case <-committed:
		return status, answer
	case <-s.ended:
		return http.StatusServiceUnavailable, nil
	}
}

func (s *store) Prepare(_ context.Context, change *compute.Change) error {
	if len(change.After.Fragments) != 1 || len(change.Next) > 1 {
		return errors.New("the job must have one fragment")
	}
	s.files = filesOf(s.dir, s.host.Cluster, change.After.Fragments[0].ID)
	return nil
}

func (s *store) Abort() {}

func (s *store) Barrier(_ context.Context, barrier compute.Barrier) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saving, s.next = s.next, make(chan struct{})
	err := s.files.save(barrier.Epoch, s.host, s.shards)
	if change := barrier.Change; change != nil { // A later write to these would not reach their next owner.
		for v := range change.Lost(change.After.Fragments[0].ID).All() {
			delete(s.shards, v)
		}
	}
	return err
}

func (s *store) Commit(_ context.Context, commit compute.Commit) error {
	close(s.saving)
	if commit.Change != nil {
		if err := s.gain(commit.Change, commit.Epoch); err != nil {
			return err
		}
	}
	old := func(e compute.Epoch) bool { return e < commit.Epoch && !slices.Contains(commit.Keep, e) }
	return s.files.each(old, os.RemoveAll) // Another node may have been first.
}

// gain loads the vnodes that a change brings, be it a creation, a reschedule or a recovery.
func (s *store) gain(change *compute.Change, epoch compute.Epoch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	fragment := change.After.Fragments[0]
	s.vnodes = fragment.Layout.VNodeCount()
	saved, err := s.files.load(epoch)
	for v := range change.Gained(fragment.ID).All() {
		if s.shards[v] = saved[v]; epoch == fragment.FirstEpoch {
			s.shards[v] = map[string][]byte{}
		} else if saved[v] == nil {
			return errors.Join(err, errors.Newf("vnode %d as of epoch %d is missing from %s", v, epoch, s.dir))
		}
	}
	return err
}
