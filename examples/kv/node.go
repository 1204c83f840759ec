package main

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/snapshot"
	"github.com/metad/metad/vnode"
)

const job, fragment = "kv", "data"

// node is the compute.Engine, and the HTTP face of its latest run.
type node struct {
	name, dir string
	metad     *client.Client

	mu      sync.Mutex
	mapping *client.MappingCache
	latest  *store
}

func (n *node) Open(ctx context.Context, host *compute.Host) (compute.Job, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if host.Name != job || ctx.Err() != nil { // A run that has ended must not displace the next.
		return nil, errors.New("this node serves only the current run of the job kv")
	}
	n.latest = &store{
		host: host, ended: ctx.Done(), shards: snapshot.New[shard](n.dir, host, fragment),
		asked: map[vnode.ID]float32{}, next: make(chan struct{}),
	}
	return n.latest, nil
}

// KnowsHash lets the job have any hash, which the snapshots and the mapping cache follow.
func (*node) KnowsHash(vnode.Hash) bool { return true }

func (n *node) Forget(_ context.Context, cluster string, id compute.FragmentID) error {
	return snapshot.Forget(n.dir, cluster, id)
}

func (n *node) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := strings.TrimPrefix(r.URL.Path, "/")
	value, unread := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	switch owner, local, err := n.route(r.Context(), key); {
	case unread != nil || r.Method != http.MethodGet && r.Method != http.MethodPut:
		http.Error(w, "GET a key, or PUT at most 1 MiB", http.StatusBadRequest)
	case err == nil && owner.WorkerName != n.name:
		http.Redirect(w, r, "http://"+owner.Address+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	case local == nil:
		http.Error(w, "the job kv does not run here", http.StatusServiceUnavailable)
	default:
		status, answer := local.do(r.Method, key, value)
		w.WriteHeader(status)
		_, _ = w.Write(answer)
	}
}

// route returns the owner of a key, and this node's store if it has one.
func (n *node) route(ctx context.Context, key string) (_ client.Owner, _ *store, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.mapping == nil || n.mapping.Err() != nil { // The job is created after its nodes, and may be again.
		if n.mapping, err = n.metad.CacheMapping(ctx, job+"/"+fragment); err != nil {
			return client.Owner{}, nil, err
		}
	}
	return n.mapping.OwnerOfString(key), n.latest, nil
}
