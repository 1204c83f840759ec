package dial

import (
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"google.golang.org/grpc/attributes"
	"google.golang.org/grpc/resolver"
)

const (
	// scheme is that of gRPC's resolver that passes a name on as it is. Ours stands in for it.
	scheme        = "passthrough"
	lookupTimeout = 10 * time.Second
	lookupPause   = time.Second
	maxAlternates = 8
)

type builder struct {
	conn       *Conn
	host, port string
}

func (builder) Scheme() string { return scheme }

// Build offers gRPC the name itself, which the dialer looks up afresh each time. A dialer moves on to a
// name's next address only after seconds, and never from one that accepts and is mute, so the addresses
// follow as alternates.
func (b builder) Build(_ resolver.Target, to resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	ctx, stop := context.WithCancel(context.Background())
	r := &nameResolver{builder: b, to: to, again: make(chan struct{}, 1), stop: stop}
	r.offer(nil)
	if _, err := netip.ParseAddr(b.host); err == nil || b.host == "" {
		b.conn.markLookedUp()
	} else {
		go r.run(ctx)
	}
	return r, nil
}

type nameResolver struct {
	builder
	to    resolver.ClientConn
	again chan struct{}
	stop  context.CancelFunc
}

func (r *nameResolver) ResolveNow(resolver.ResolveNowOptions) {
	select {
	case r.again <- struct{}{}:
	default:
	}
}

func (r *nameResolver) Close() { r.stop() }

func (r *nameResolver) run(ctx context.Context) {
	offered := false
	for ctx.Err() == nil {
		if found := alternates(ctx, r.host); offered || len(found) > 0 {
			r.offer(found)
			offered = len(found) > 0
		}
		r.conn.markLookedUp()
		sleep(ctx, lookupPause)
		select {
		case <-r.again:
		case <-ctx.Done():
		}
	}
}

func (r *nameResolver) offer(alternates []string) {
	var state resolver.State
	for _, host := range append([]string{r.host}, alternates...) {
		state.Addresses = append(state.Addresses, resolver.Address{
			Addr: net.JoinHostPort(host, r.port), Attributes: attributes.New(connKey{}, r.conn),
		})
	}
	r.conn.alternates.Store(int64(len(alternates)))
	_ = r.to.UpdateState(state) // gRPC refuses only an empty list
}

// alternates returns a host's addresses in random order, if it has several of one family. The dialer races
// IPv4 against IPv6 by itself.
func alternates(ctx context.Context, host string) (found []string) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // dialling the name meets the same error, and reports it
	v4 := slices.DeleteFunc(slices.Clone(ips), func(ip netip.Addr) bool { return !ip.Unmap().Is4() })
	if len(v4) < 2 && len(ips)-len(v4) < 2 {
		return nil
	}
	for _, i := range rand.Perm(len(ips))[:min(len(ips), maxAlternates)] {
		found = append(found, ips[i].Unmap().String())
	}
	return found
}
