package harness

import (
	"testing"

	"github.com/metad/metad/test/internal/port"
)

// FreeAddr returns a loopback address that stays the test's own, even while its process is down.
func FreeAddr(tb testing.TB) string {
	tb.Helper()
	return port.Reserve(tb)
}
