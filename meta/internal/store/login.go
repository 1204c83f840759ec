package store

import (
	"context"
	"sync/atomic"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// A login keeps one token for all calls to etcd. etcd's client would log in for every stream, and
// so pay a password hash and a raft entry for each renewal of the lease.
type login struct {
	request *etcdserverpb.AuthenticateRequest
	token   atomic.Pointer[string] // nil at first; empty if etcd asks for none
	turn    chan struct{}          // held while logging in
}

func newLogin(user, password string) *login {
	return &login{request: &etcdserverpb.AuthenticateRequest{Name: user, Password: password}, turn: make(chan struct{}, 1)}
}

// call makes a call with the token. If there is none, or etcd refuses it, it logs in at a member first.
func (l *login) call(ctx context.Context, at member, call func(context.Context) error) error {
	token := l.token.Load()
	if token != nil {
		err := call(withToken(ctx, *token))
		if !isStaleToken(err) {
			return err
		}
	}
	if err := l.replace(ctx, at, token); err != nil {
		return err
	}
	return call(withToken(ctx, *l.token.Load()))
}

func isStaleToken(err error) bool {
	return errors.IsAny(rpctypes.Error(err), rpctypes.ErrInvalidAuthToken, rpctypes.ErrAuthOldRevision, rpctypes.ErrUserEmpty) ||
		status.Convert(err).Message() == oldStaleToken
}

// replace logs in, unless another call has already replaced the stale token.
func (l *login) replace(ctx context.Context, at member, stale *string) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.token.Load() != stale {
		return nil
	}
	resp, err := at.auth.Authenticate(ctx, l.request)
	if err = rpctypes.Error(err); err != nil && !errors.Is(err, rpctypes.ErrAuthNotEnabled) {
		return err
	}
	l.token.Store(new(resp.GetToken()))
	return nil
}

func withToken(ctx context.Context, token string) context.Context {
	if token == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, token)
}
