package protocol_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

func TestACapabilityIsSharedWhileBothEndsHaveIt(t *testing.T) {
	m := protocol.New(protocol.Config{Capabilities: []metadv1.Capability{"both", "ours"}})
	require.Equal(t, []string{"both", "ours"}, m.Hello().GetCapabilities())
	require.False(t, m.Shares("both"), "before any Welcome")

	require.NoError(t, m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, Term: 2, Capabilities: []string{"theirs", "both"}}))
	require.True(t, m.Shares("both"))
	require.False(t, m.Shares("ours"))
	require.False(t, m.Shares("theirs"))

	require.Error(t, m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, Term: 1}))
	require.True(t, m.Shares("both"), "a Welcome that is refused changes nothing")

	require.NoError(t, m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, Term: 3}))
	require.False(t, m.Shares("both"), "under an older daemon")
	require.Equal(t, []string{"both", "ours"}, m.Hello().GetCapabilities())
}
