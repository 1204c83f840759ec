package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/dial"
	"github.com/metad/metad/internal/reload"
	"github.com/metad/metad/meta/internal/driver"
)

// leaderPatience is how long a standby waits for the leader to accept a connection, or to answer a ping.
const leaderPatience = 3 * time.Second

// toLeader takes the gateway's calls to the gRPC server of whichever daemon leads. A call carries its caller's
// token and none of the daemon's, so passing it on adds no rights. A gRPC server passes nothing on, so no call can loop.
type toLeader struct {
	seat      Seat
	own       *grpc.ClientConn
	transport credentials.TransportCredentials

	mu sync.Mutex
	// other, unless nil, leads to the daemon at address.
	other   *dial.Conn
	address string
}

func (l *toLeader) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	conn, leader, err := l.pick()
	if err == nil {
		err = conn.Invoke(ctx, method, request, reply, opts...)
	}
	return namingLeader(err, leader)
}

func (l *toLeader) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (stream grpc.ClientStream, err error) {
	conn, leader, err := l.pick()
	if err == nil {
		stream, err = conn.NewStream(ctx, desc, method, opts...)
	}
	return stream, namingLeader(err, leader)
}

// pick returns the connection for a call, and the leader's address if that is another daemon's. While no
// leader is known, this daemon's own server says so.
func (l *toLeader) pick() (conn *grpc.ClientConn, leader string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var standby *driver.NotLeading
	if _, err := l.seat.Term(); errors.As(err, &standby) {
		leader = standby.Leader
	}
	if l.other != nil && l.address != leader {
		_ = l.other.Close() // which ends the calls that wait for a leader that has frozen
		l.other = nil
	}
	if leader == "" {
		return l.own, "", nil
	}
	if l.other == nil {
		other, err := dial.New(leader,
			grpc.WithTransportCredentials(l.transport),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: leaderPatience}),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, MaxDelay: time.Second}, MinConnectTimeout: leaderPatience,
			}),
		)
		if err != nil {
			return nil, leader, err
		}
		l.other, l.address = other, leader
	}
	return l.other.ClientConn, leader, nil
}

func (l *toLeader) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.other != nil {
		_ = l.other.Close()
	}
	return l.own.Close()
}

// namingLeader says where a call was going, if it failed on the way. The leader's own refusals have details, and stay as they are.
func namingLeader(err error, leader string) error {
	s := status.Convert(err)
	if leader == "" || len(s.Details()) > 0 || s.Code() != codes.Unavailable && s.Code() != codes.Canceled {
		return err
	}
	named, _ := status.New(codes.Unavailable, fmt.Sprintf("this daemon does not lead, and cannot reach %s, which does: %s", leader, s.Message())).
		WithDetails(&metadv1.ErrorDetail{Leader: leader, Hint: "try again; if that lasts, check the leader's --advertise, and this daemon's --peer-ca"})
	return cmp.Or(named.Err(), err)
}

// peerTransport returns how to call a daemon that serves with the same settings as this one.
func peerTransport(serving func() *tls.Config) credentials.TransportCredentials {
	if serving == nil {
		return insecure.NewCredentials()
	}
	return reload.Credentials(func() *tls.Config {
		own := serving()
		config := &tls.Config{RootCAs: cmp.Or(own.RootCAs, own.ClientCAs)}
		// A caller that needed no certificate to get here must not be lent one.
		if own.ClientAuth == tls.RequireAndVerifyClientCert {
			config.Certificates = own.Certificates
		}
		return config
	})
}
