// Package port reserves loopback ports for tests.
package port

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
	"testing"
)

// Reserve returns a loopback address that stays the test's own, even while its process is down.
// The port is below those that the kernel hands out, and holding its UDP twin keeps other tests off.
func Reserve(tb testing.TB) string {
	tb.Helper()
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(8000))
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		tb.Cleanup(func() { _ = claim.Close() })
		if isFree(addr) {
			return addr
		}
	}
	tb.Fatal("found no free port")
	return ""
}

// isFree keeps its socket from a child that is being started, which would hold it for a moment.
func isFree(addr string) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", addr)
	return err == nil && listener.Close() == nil
}
