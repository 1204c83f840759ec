package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"

	"github.com/cockroachdb/errors"
)

// claimAddr is harness.FreeAddr for a row. A port of the kernel's choice could be taken while its daemon is down.
// This one is below those, and holding its UDP twin keeps other rows and tests off.
func (b *bench) claimAddr() string {
	syscall.ForkLock.RLock() // a child that is being started would hold the port for a moment
	defer syscall.ForkLock.RUnlock()
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(8000))
		claim, err := net.ListenPacket("udp", addr)
		if err != nil {
			continue
		}
		b.atEnd(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", addr); err == nil {
			check(listener.Close())
			return addr
		}
	}
	panic(failure{errors.New("found no free port")})
}
