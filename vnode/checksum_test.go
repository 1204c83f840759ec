package vnode

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheChecksumIsTheLibrarysAtEveryLength(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for i := range 4000 {
		key := make([]byte, i%40)
		_, _ = random.Read(key) // It cannot fail.
		require.Equal(t, crc32.ChecksumIEEE(key), checksum(key), "%x", key)
	}
}
