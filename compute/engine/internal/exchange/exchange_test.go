package exchange

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc/credentials/insecure"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/vnode"
	"github.com/metad/metad/workerslot"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const hash = metadv1.EdgeType_EDGE_TYPE_HASH

// cutter is a listener whose connections a test can break.
type cutter struct {
	net.Listener
	mu    sync.Mutex
	conns []net.Conn
}

func (c *cutter) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.conns = append(c.conns, conn)
	}
	return conn, err
}

func (c *cutter) cut() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

// pair is workers 1 and 2. Its edges lead from fragment 1.
type pair struct {
	*testing.T
	nodes     [3]*Node
	listeners [3]*cutter
	patience  time.Duration
	failures  chan error
}

func newPair(t *testing.T) *pair {
	p := &pair{T: t, patience: time.Hour, failures: make(chan error, 8)}
	for w := 1; w <= 2; w++ {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		own := &cutter{Listener: listener} // A test may put another in its place.
		p.nodes[w], p.listeners[w] = NewNode(insecure.NewCredentials()), own
		go func() { _ = p.nodes[w].Serve(own) }()
		t.Cleanup(p.nodes[w].Close)
	}
	return p
}

func (p *pair) at(w workerslot.WorkerID) Endpoint {
	return Endpoint{
		Cluster: "c", Worker: w, Patience: p.patience, Fail: func(err error) { p.failures <- err },
		Address: func(w workerslot.WorkerID) string { return p.listeners[w].Addr().String() },
	}
}

func (p *pair) edge(kind metadv1.EdgeType, from, to workerslot.Counts) compute.Edge {
	edge := compute.Edge{From: 1, To: 2, Type: kind, Run: 2}
	var err error
	edge.FromLayout, err = workerslot.Spread(16, from, 1)
	require.NoError(p, err)
	count := 7 // Another job's, which may differ.
	if kind == metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE {
		count = 16
	}
	edge.ToLayout, err = workerslot.Spread(count, to, 11)
	require.NoError(p, err)
	return edge
}

func planOn(w workerslot.WorkerID, edges ...compute.Edge) *compute.Plan {
	upstream := compute.Fragment{ID: 1}
	for _, a := range edges[0].FromLayout.Actors() {
		if a.Worker == w {
			upstream.Actors = append(upstream.Actors, a)
		}
	}
	return &compute.Plan{Fragments: []compute.Fragment{upstream}, Edges: edges}
}

func (p *pair) outlet(w workerslot.WorkerID, edges ...compute.Edge) *Outlet {
	outlet := p.nodes[w].NewOutlet(p.Context(), p.at(w), 1)
	outlet.Rewire(planOn(w, edges...), 0)
	return outlet
}

type inputs struct {
	*Inlet
	queues map[workerslot.ActorID]chan Batch
}

func (p *pair) inlet(w workerslot.WorkerID, edge compute.Edge, since compute.Epoch, room int) inputs {
	in := inputs{Inlet: p.nodes[w].NewInlet(p.Context(), p.at(w), edge.To), queues: map[workerslot.ActorID]chan Batch{}}
	queues := Queues{}
	for _, a := range edge.ToLayout.Actors() {
		if a.Worker == w {
			in.queues[a.ID] = make(chan Batch, room)
			queues[a.ID] = in.queues[a.ID]
		}
	}
	in.Rewire(planOn(w, edge), since, queues)
	return in
}

func recordsOf(batch Batch) (records []string) {
	for key, value, ok := batch.Next(); ok; key, value, ok = batch.Next() {
		if string(key) != string(value) {
			value = fmt.Appendf(nil, "%s=%s", key, value)
		}
		records = append(records, string(value))
	}
	if err := batch.Done(); err != nil {
		records = append(records, err.Error())
	}
	return records
}

// drain adds the queued records to got.
func (in inputs) drain(got map[workerslot.ActorID][]string) map[workerslot.ActorID][]string {
	for id, queue := range in.queues {
		for len(queue) > 0 {
			got[id] = append(got[id], recordsOf(<-queue)...)
		}
	}
	return got
}

func (p *pair) align(in inputs, epoch compute.Epoch, got map[workerslot.ActorID][]string) map[workerslot.ActorID][]string {
	ctx, cancel := context.WithTimeout(p.Context(), 20*time.Second)
	defer cancel()
	require.NoError(p, in.Align(ctx, epoch))
	return in.drain(got)
}

// send takes a record as KEY=VALUE, or as a value that is its own key.
func (p *pair) send(outlet *Outlet, actor workerslot.ActorID, records ...string) {
	writer := outlet.NewWriter(actor)
	for _, record := range records {
		key, value, keyed := strings.Cut(record, "=")
		if !keyed {
			value = key
		}
		writer.Write([]byte(key), []byte(value))
	}
	require.NoError(p, writer.Flush(p.Context()))
}

type received = map[workerslot.ActorID][]string

func TestEdgeTypes(t *testing.T) {
	records := []string{"", "a", "b", "c", "\xff\x00", "e", "a=1", "=2", "b=", "c=3", "f", strings.Repeat("long", 2<<20)}
	both := workerslot.Counts{1: 2, 2: 2}
	for _, kind := range []metadv1.EdgeType{hash, metadv1.EdgeType_EDGE_TYPE_BROADCAST, metadv1.EdgeType_EDGE_TYPE_SIMPLE, metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE} {
		t.Run(kind.String(), func(t *testing.T) {
			p := newPair(t)
			edge, want := p.edge(kind, both, both), received{}
			switch kind {
			case hash:
				for _, record := range records {
					key, _, _ := strings.Cut(record, "=")
					owner := edge.ToLayout.Mapping().Owner(vnode.OfString(key, 7)).Actor
					want[owner] = append(want[owner], record)
				}
			case metadv1.EdgeType_EDGE_TYPE_BROADCAST:
				want = received{11: records, 12: records, 13: records, 14: records}
			case metadv1.EdgeType_EDGE_TYPE_SIMPLE:
				edge, want = p.edge(kind, both, workerslot.Counts{2: 1}), received{11: records}
			default:
				want = received{12: records}
			}
			out1, out2, in1, in2 := p.outlet(1, edge), p.outlet(2, edge), p.inlet(1, edge, 0, 8), p.inlet(2, edge, 0, 8)
			p.send(out1, 2, records...)
			out1.Barrier(5)
			out2.Barrier(5)
			got := p.align(in2, 5, p.align(in1, 5, received{}))
			require.True(t, fmt.Sprint(want) == fmt.Sprint(got), "the records differ") // A diff would be megabytes.
		})
	}
}

func TestALinkRestsUntilAllHaveAligned(t *testing.T) {
	p := newPair(t)
	edge := p.edge(hash, workerslot.Counts{1: 1, 2: 1}, workerslot.Counts{2: 1})
	fast, slow, in := p.outlet(2, edge), p.outlet(1, edge), p.inlet(2, edge, 0, 8)
	fast.Barrier(5)
	p.send(fast, 2, "after")
	fast.Barrier(6)
	p.send(slow, 1, "before")
	slow.Barrier(5)
	slow.Barrier(6)
	require.Equal(t, received{11: {"before"}}, p.align(in, 5, received{}))
	in.Resume()
	require.Equal(t, received{11: {"after"}}, p.align(in, 6, received{}))
}

func TestAPathThatGoesAndComesBack(t *testing.T) {
	p := newPair(t)
	there, here := p.edge(hash, workerslot.Counts{1: 1}, workerslot.Counts{2: 1}), p.edge(hash, workerslot.Counts{1: 1}, workerslot.Counts{1: 1})
	out, since := p.outlet(1, there), compute.Epoch(0)
	edges, workers := []compute.Edge{there, here, there, here}, []workerslot.WorkerID{2, 1, 2}
	for i, w := range workers {
		epoch := compute.Epoch(5 + i)
		p.send(out, 1, strconv.Itoa(i)) // The receiver hears of the change later.
		out.Barrier(epoch)
		out.Rewire(planOn(1, edges[i+1]), epoch)

		in := p.inlet(w, edges[i], since, 8)
		require.Equal(t, received{11: {strconv.Itoa(i)}}, p.align(in, epoch, received{}))
		in.Rewire(planOn(w, edges[i+1]), epoch, nil)
		in.Resume()
		in.Commit()
		out.Commit()
		require.Empty(t, p.nodes[w].registry.edges)
		since = epoch
	}
}

func TestABrokenStreamResumesExactly(t *testing.T) {
	p := newPair(t)
	edge := p.edge(hash, workerslot.Counts{1: 1}, workerslot.Counts{2: 1})
	writer, in := p.outlet(1, edge).NewWriter(1), p.inlet(2, edge, 0, 1)
	const total = 30_000
	go func() {
		for i := range total {
			writer.Write([]byte(strconv.Itoa(i)), []byte(strconv.Itoa(i)))
			if i%3 == 2 && writer.Flush(t.Context()) != nil {
				return
			}
		}
	}()
	for next := 0; next < total; {
		for _, record := range recordsOf(<-in.queues[11]) {
			require.Equal(t, strconv.Itoa(next), record)
			if next++; next%2500 == 0 {
				p.listeners[2].cut()
			}
		}
	}
	require.Empty(t, p.failures)
}

func TestBackPressureIsPerEdge(t *testing.T) {
	p := newPair(t)
	stuck := p.edge(hash, workerslot.Counts{1: 1}, workerslot.Counts{2: 1})
	free := stuck
	free.To = 3
	p.inlet(2, stuck, 0, 1)
	writer := p.outlet(1, stuck).NewWriter(1)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for sent := 0; writer.Flush(ended) == nil; sent += 1000 {
		require.Less(t, sent, 2*releasedWindow, "the sender was never held back")
		writer.Write(nil, make([]byte, 1000))
	}

	out := p.outlet(1, free)
	p.send(out, 1, "through")
	out.Barrier(5)
	require.Equal(t, received{11: {"through"}}, p.align(p.inlet(2, free, 0, 8), 5, received{}))
}

func TestAZombieIsRefused(t *testing.T) {
	p := newPair(t)
	edge := p.edge(hash, workerslot.Counts{1: 1}, workerslot.Counts{2: 1})
	in, old := p.inlet(2, edge, 0, 8), edge
	old.Run--
	p.patience = 10 * time.Millisecond
	p.send(p.outlet(1, old), 1, "undead")
	require.ErrorContains(t, <-p.failures, "run 1 is over")
	require.Empty(t, in.drain(received{}))
}

func TestAnUnreachablePeerFailsTheJobOnlyInTheEnd(t *testing.T) {
	p := newPair(t)
	p.nodes[2].Close()
	p.patience = 50 * time.Millisecond
	begun := time.Now()
	p.outlet(1, p.edge(hash, workerslot.Counts{1: 1}, workerslot.Counts{2: 1}))
	require.ErrorContains(t, <-p.failures, "no way to "+p.listeners[2].Addr().String())
	require.Greater(t, time.Since(begun), p.patience)
}
