package server

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/metad/metad/meta/internal/auth"
)

type callerKey struct{}

// callerOf returns the name of whoever makes a call.
func callerOf(ctx context.Context) string {
	caller, _ := ctx.Value(callerKey{}).(string)
	return caller
}

// identified is a stream whose context has its caller's name.
type identified struct {
	grpc.ServerStream
	ctx context.Context
}

func (s identified) Context() context.Context { return s.ctx }

func callOf(ctx context.Context, method string) auth.Call {
	call := auth.Call{Target: method, Authorization: metadata.ValueFromIncomingContext(ctx, "authorization")}
	if fromGateway(ctx) {
		// The gateway puts the address that it saw last. The caller may have made up the others.
		route := strings.Join(metadata.ValueFromIncomingContext(ctx, "x-forwarded-for"), " ")
		call.From = route[strings.LastIndex(route, " ")+1:]
	} else if from, ok := peer.FromContext(ctx); ok {
		call.From = from.Addr.String()
	}
	return call
}

func fromGateway(ctx context.Context) bool {
	from, ok := peer.FromContext(ctx)
	return ok && auth.InMemory(from.Addr)
}
