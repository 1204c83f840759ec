package client

import (
	"context"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Owner is the actor that has a key, and where it runs.
type Owner struct {
	ActorID    uint32
	WorkerID   uint32
	Slot       uint32
	WorkerName string
	Address    string
}

// MappingCache knows which worker has each key of one fragment, and keeps itself
// current. It trails a commit by one message, so a worker must be ready to turn
// away a key that it has just lost. While there is no leader it answers from the
// last mapping, which cannot change until there is one again.
type MappingCache struct {
	table atomic.Pointer[table]
	stop  context.CancelFunc
	done  chan struct{}
	err   error // set before done is closed
}

// CacheMapping returns a cache that holds the mapping of a fragment, given as
// "job/fragment" or by id. The context limits only the wait for the first
// mapping. Close the cache when done with it.
func (c *Client) CacheMapping(ctx context.Context, fragment string) (*MappingCache, error) {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	m := &MappingCache{stop: stop, done: make(chan struct{})}
	loaded := make(chan struct{})
	go func() {
		defer close(m.done)
		defer stop()
		m.err = m.keepCurrent(life, c, fragment, loaded)
	}()
	select {
	case <-loaded:
		return m, nil
	case <-m.done:
		return nil, m.err
	case <-ctx.Done():
		m.Close()
		return nil, explainEnd(ctx, status.FromContextError(ctx.Err()).Err(), nil)
	}
}

// keepCurrent outlasts any outage once it has a mapping: its user has no call to retry.
func (m *MappingCache) keepCurrent(ctx context.Context, c *Client, fragment string, loaded chan<- struct{}) error {
	var current *table
	for {
		failure := errors.New("the daemon ended the watch of the mapping without a reason")
		for update, err := range c.WatchMapping(ctx, fragment) {
			if err == nil {
				current, err = current.with(update)
			}
			if err != nil {
				failure = err
				break
			}
			fragment = pin(fragment, update.FragmentId)
			if m.table.Swap(current) == nil {
				close(loaded)
			}
		}
		if current == nil || status.Code(failure) != codes.Unavailable {
			return failure
		}
		sleep(ctx, resumePause)
	}
}

// Owner returns the owner of key. It makes no call, takes no lock and does not allocate.
func (m *MappingCache) Owner(key []byte) Owner {
	t := m.table.Load()
	return t.owner(t.hash.Of(key, len(t.places)))
}

// OwnerOfString is [MappingCache.Owner] for a string.
func (m *MappingCache) OwnerOfString(key string) Owner {
	t := m.table.Load()
	return t.owner(t.hash.OfString(key, len(t.places)))
}

// Revision returns the revision of the mapping. Once it has reached that of an
// Outcome that changed the fragment, the cache reflects that change.
func (m *MappingCache) Revision() uint64 { return m.table.Load().revision }

// Err returns nil while the cache keeps itself current, and then why it has
// stopped, such as NOT_FOUND for a dropped job. Its answers stay as they were.
func (m *MappingCache) Err() error {
	select {
	case <-m.done:
		return m.err
	default:
		return nil
	}
}

// Close stops the cache from following changes.
func (m *MappingCache) Close() {
	m.stop()
	<-m.done
}
