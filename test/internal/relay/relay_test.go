package relay

import (
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/await"
)

// connect returns a relay, and the two ends of a connection through it.
func connect(t *testing.T) (r *Relay, caller, target net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r = Start(t, listener.Addr().String())
	caller, err = net.Dial("tcp", r.Addr)
	require.NoError(t, err)
	target, err = listener.Accept()
	require.NoError(t, err)
	t.Cleanup(func() { _, _, _ = listener.Close(), caller.Close(), target.Close() })
	return r, caller, target
}

func readByte(conn net.Conn, patience time.Duration) error {
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	_, err := io.ReadFull(conn, make([]byte, 1))
	return err
}

func TestHeldBytesArriveWhenTheRelayOpens(t *testing.T) {
	for mode, holds := range map[Mode][2]bool{Open: {}, Mute: {true, true}, CutToTarget: {true, false}, CutToCaller: {false, true}} {
		t.Run(string(mode), func(t *testing.T) {
			r, caller, target := connect(t)
			for i, way := range [][2]net.Conn{{caller, target}, {target, caller}} {
				r.Set(mode)
				_, err := way[0].Write([]byte{1})
				require.NoError(t, err)
				if holds[i] {
					require.ErrorIs(t, readByte(way[1], 30*time.Millisecond), os.ErrDeadlineExceeded)
					r.Set(Open)
				}
				require.NoError(t, readByte(way[1], await.Limit))
			}
		})
	}
}

func TestRefusingEndsOpenAndNewConnections(t *testing.T) {
	r, caller, target := connect(t)
	r.Set(Refuse)
	conns := []net.Conn{caller, target}
	if late, err := net.Dial("tcp", r.Addr); err == nil { // or else the reset has come already
		defer func() { _ = late.Close() }()
		conns = append(conns, late)
	}
	for _, conn := range conns {
		err := readByte(conn, await.Limit)
		require.Error(t, err)
		require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	}
}
