package wire

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAStreamGetsOnlyTheAddressesThatItLacks(t *testing.T) {
	var d directory
	addressesSince := func(known entry) (addresses []string) {
		peers, _ := d.appendSince(nil, known)
		for _, p := range peers {
			addresses = append(addresses, p.GetAddress())
		}
		return addresses
	}
	d.announce(1, "old")
	d.announce(2, "steady")
	d.announce(3, "gone")
	_, known := d.appendSince(nil, 0)
	require.Empty(t, addressesSince(known))

	d.announce(1, "new")
	d.remove(3)
	require.Equal(t, []string{"new"}, addressesSince(known))
	require.Equal(t, []string{"steady", "new"}, addressesSince(0))
}
