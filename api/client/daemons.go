package client

import (
	"context"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxLearned bounds the addresses that a client remembers beyond those it was given.
const maxLearned = 16

// daemons is what a client knows of its cluster: where the daemons are, which
// one served it last, and its links to them.
type daemons struct {
	given []string
	dial  []grpc.DialOption

	life     context.Context // ends when the client is closed
	end      context.CancelFunc
	monitors sync.WaitGroup

	mu      sync.Mutex
	learned []string // leaders that were not given, oldest first
	leader  string
	reached bool // some daemon has answered, if only to say that it does not lead
	links   map[string]*link
}

func newDaemons(addrs []string, dial []grpc.DialOption) *daemons {
	d := &daemons{given: slices.Clone(addrs), dial: dial, links: map[string]*link{}}
	d.life, d.end = context.WithCancel(context.Background())
	return d
}

func (d *daemons) close() {
	d.mu.Lock() // so that no monitor starts during the wait
	d.end()
	d.mu.Unlock()
	d.monitors.Wait()
}

// candidates returns every known address, the last leader's first.
func (d *daemons) candidates() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	addrs := slices.Concat(d.given, d.learned)
	first := max(0, slices.Index(addrs, d.leader))
	return slices.Concat(addrs[first:], addrs[:first])
}

func (d *daemons) setLeader(addr string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.leader = addr
	if !slices.Contains(d.given, addr) && !slices.Contains(d.learned, addr) {
		d.learned = append(d.learned, addr)
		d.learned = d.learned[max(0, len(d.learned)-maxLearned):]
	}
}

func (d *daemons) everReached() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reached
}

// connect returns a link to a daemon that has answered on it. Nothing is sent
// on an unproven link, so a call that finds no daemon has a known outcome.
func (d *daemons) connect(ctx context.Context, addr string) (*link, error) {
	l, err := d.linkTo(addr)
	if err != nil {
		return nil, err
	}
	select {
	case <-l.proven:
		return l, nil
	case <-l.life.Done():
		return nil, l.whyEnded()
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
}

func (d *daemons) linkTo(addr string) (*link, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.life.Err() != nil {
		return nil, errClosed
	}
	if l := d.links[addr]; l != nil && l.life.Err() == nil {
		return l, nil
	}
	l, err := newLink(d.life, addr, d.dial)
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "cannot connect to %s: %v", addr, err)
	}
	d.links[addr] = l
	d.monitors.Go(func() {
		l.monitor(d.markReached)
		d.forget(l)
	})
	return l, nil
}

func (d *daemons) markReached() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reached = true
}

func (d *daemons) forget(l *link) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.links[l.addr] == l {
		delete(d.links, l.addr)
	}
}
