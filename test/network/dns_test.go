package network

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/internal/dial"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/metadtest"
)

func TestALookupMayTakeLongerThanAHandshake(t *testing.T) {
	t.Parallel()
	zone.Store("slow.direct.test", record{ips: []string{"127.0.0.1"}, delay: 2500 * time.Millisecond})
	addr := "slow.direct.test" + portOf(metadtest.Start(t, meta.Config{}).Addr)
	node, _ := startNode(t, addr)
	require.NoError(t, statusAt(t, addr))
	node.await(t, "leader="+addr)
}

func TestANameWorksWithSomeOfItsAddressesDead(t *testing.T) {
	t.Parallel()
	daemon := metadtest.Start(t, meta.Config{Listen: harness.FreeAddr(t)})
	startRelay(t, "127.0.0.2"+portOf(daemon.Addr), daemon.Addr).mute.Store(true)
	zone.Store("several.direct.test", record{ips: []string{"127.0.0.2", "127.0.0.1"}})
	addr := "several.direct.test" + portOf(daemon.Addr)
	require.NoError(t, statusAt(t, addr))
	node, _ := startNode(t, addr)
	node.await(t, "msg=attached")
}

func TestAConnectionFollowsItsPeerToANewAddress(t *testing.T) {
	t.Parallel()
	daemon, port := metadtest.Start(t, meta.Config{}), portOf(harness.FreeAddr(t))
	old := startRelay(t, "127.0.0.1"+port, daemon.Addr)
	zone.Store("moving.direct.test", record{ips: []string{"127.0.0.1"}})
	conn, err := dial.New("moving.direct.test"+port, client.Credentials{}.DialOptions()...)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	var reached peer.Peer
	check := func() error {
		_, err := healthpb.NewHealthClient(conn).Check(await.Context(t), &healthpb.HealthCheckRequest{}, grpc.Peer(&reached))
		return err
	}
	require.NoError(t, check())

	// The old address still leads to the daemon, so a dial that did not look the name up would succeed there.
	moved := startRelay(t, "127.0.0.2"+port, daemon.Addr)
	zone.Store("moving.direct.test", record{ips: []string{"127.0.0.2"}})
	require.Equal(t, old.Addr().String(), reached.Addr.String())
	daemon.Restart()
	await.That(t, "the connection is back", func() bool { return check() == nil })
	require.Equal(t, moved.Addr().String(), reached.Addr.String())
}

func TestAnUnknownNameIsSaidToBeUnknown(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `^no daemon answers: unknown.direct.test:5690: lookup unknown.direct.test.*: no such host$`, statusAt(t, "unknown.direct.test:5690"))
}
