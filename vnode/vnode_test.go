package vnode_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/vnode"
)

func TestHashIsCRC32(t *testing.T) {
	const key, checksum = "123456789", 0xCBF43926 // the standard check value
	for _, count := range []int{1, 7, vnode.DefaultCount, 1000, vnode.MaxCount} {
		want := vnode.ID(checksum % uint32(count))
		require.Equal(t, want, vnode.Of([]byte(key), count))
		require.Equal(t, want, vnode.OfString(key, count))
		require.Zero(t, vnode.OfString("", count))
	}
}

func TestRoutingDoesNotAllocate(t *testing.T) {
	mapping, err := vnode.NewMapping([]run{owns("a", 0, 99), owns("b", 100, 255)})
	require.NoError(t, err)
	key := strings.Repeat("k", 100)
	bytes := []byte(key)
	require.Zero(t, testing.AllocsPerRun(10, func() {
		mapping.Owner(vnode.OfString(key, 256))
		mapping.Owner(vnode.Of(bytes, 256))
	}))
}
