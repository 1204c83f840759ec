// Package relay is a TCP relay on loopback that a test can break in the ways that networks do.
//
// To put one in front of a compute node, have the node listen on the relay's target and advertise
// the relay's address. It then carries all the connections that other workers open to that node.
package relay

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Mode is what a relay does with its connections, both open ones and new ones.
type Mode string

// Bytes that a mode holds back are delivered when it ends, as TCP would send them again.
const (
	Open        Mode = "open"          // It passes everything on.
	Refuse      Mode = "refuse"        // It resets every connection.
	Mute        Mode = "mute"          // It accepts connections, and passes nothing on.
	CutToTarget Mode = "cut-to-target" // Only what the target sends gets through.
	CutToCaller Mode = "cut-to-caller" // Only what is sent to the target gets through.
)

// Faults are the modes other than Open.
var Faults = []Mode{Refuse, Mute, CutToTarget, CutToCaller}

// A Relay passes connections on to one target, until its test ends.
type Relay struct {
	// Addr is where it listens.
	Addr string

	target   string
	accepted atomic.Int64

	mu      sync.Mutex
	changed *sync.Cond
	mode    Mode
	conns   map[net.Conn]bool
}

// Start starts an Open relay. The target need not be listening yet.
func Start(tb testing.TB, target string) *Relay {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	r := &Relay{Addr: listener.Addr().String(), target: target, mode: Open, conns: map[net.Conn]bool{}}
	r.changed = sync.NewCond(&r.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			r.accepted.Add(1)
			running.Go(func() { r.serve(caller) })
		}
	})
	tb.Cleanup(func() {
		_ = listener.Close()
		r.Set(Refuse)
		running.Wait()
	})
	return r
}

// Accepted returns how many connections have come so far.
func (r *Relay) Accepted() int { return int(r.accepted.Load()) }

// Set changes the mode.
func (r *Relay) Set(mode Mode) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mode = mode; mode == Refuse {
		for conn := range r.conns {
			reset(conn)
		}
		clear(r.conns)
	}
	r.changed.Broadcast()
}

func (r *Relay) serve(caller net.Conn) {
	if !r.add(caller) {
		return
	}
	defer r.remove(caller)
	target, err := net.Dial("tcp", r.target)
	if err != nil {
		r.awaitPassage(caller, CutToCaller)
		return
	}
	if !r.add(target) {
		return
	}
	defer r.remove(target)
	var directions sync.WaitGroup
	directions.Go(func() { r.pass(caller, target, CutToTarget) })
	directions.Go(func() { r.pass(target, caller, CutToCaller) })
	directions.Wait()
}

// pass copies one direction of a connection, which the mode cut stops. The end of the connection
// is held back like its data.
func (r *Relay) pass(from, to net.Conn, cut Mode) {
	defer r.remove(to)
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		r.awaitPassage(to, cut)
		if err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// awaitPassage waits until bytes may be sent to a connection, or it is gone.
func (r *Relay) awaitPassage(to net.Conn, cut Mode) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.conns[to] && (r.mode == Mute || r.mode == cut) {
		r.changed.Wait()
	}
}

// add resets a connection, and returns false, if the relay refuses.
func (r *Relay) add(conn net.Conn) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.mode == Refuse {
		reset(conn)
		return false
	}
	r.conns[conn] = true
	return true
}

func (r *Relay) remove(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = conn.Close()
	delete(r.conns, conn)
	r.changed.Broadcast()
}

func reset(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0)
	_ = conn.Close()
}
