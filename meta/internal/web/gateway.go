package web

import (
	"context"
	"math"
	"net"
	"net/http"

	"github.com/cockroachdb/errors"
	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	metadv1 "github.com/metad/metad/api/metad/v1"
	routes "github.com/metad/metad/meta/internal/web/routes"
)

// dialPipe connects to the gRPC server at the other end of the pipe.
func dialPipe(pipe *bufconn.Listener) (*grpc.ClientConn, error) {
	conn, err := grpc.NewClient("passthrough:///gateway",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	return conn, errors.Wrap(err, "connecting the gateway")
}

// newGateway returns the handler of the routes in routes.yaml.
func newGateway(api grpc.ClientConnInterface) http.Handler {
	none := func(string) (string, bool) { return "", false }
	mux := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, codec{}),
		runtime.WithErrorHandler(callFailed),
		runtime.WithRoutingErrorHandler(noRoute),
		runtime.WithIncomingHeaderMatcher(none), // Authorization is passed on regardless
		runtime.WithOutgoingHeaderMatcher(none),
		runtime.WithOutgoingTrailerMatcher(none),
		runtime.WithDisablePathLengthFallback(), // or a form's POST could stand for a GET
	)
	// These ignore their context, and cannot fail.
	ctx, conn := context.Background(), strictConn{api}
	_ = routes.RegisterClusterServiceHandlerClient(ctx, mux, metadv1.NewClusterServiceClient(conn))
	_ = routes.RegisterJobServiceHandlerClient(ctx, mux, metadv1.NewJobServiceClient(conn))
	_ = routes.RegisterScaleServiceHandlerClient(ctx, mux, metadv1.NewScaleServiceClient(conn))
	_ = routes.RegisterBalanceServiceHandlerClient(ctx, mux, metadv1.NewBalanceServiceClient(conn))
	_ = routes.RegisterLoadServiceHandlerClient(ctx, mux, metadv1.NewLoadServiceClient(conn))
	_ = routes.RegisterSavepointServiceHandlerClient(ctx, mux, metadv1.NewSavepointServiceClient(conn))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r, err := withQuery(r); err != nil {
			fail(w, http.StatusBadRequest, status.Convert(err))
		} else {
			mux.ServeHTTP(challenger{w}, r)
		}
	})
}

func callFailed(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
	s := status.Convert(err)
	fail(w, runtime.HTTPStatusFromCode(s.Code()), s)
}

func noRoute(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, httpStatus int) {
	refuse(w, httpStatus, codes.Unimplemented, "reads take GET and changes POST; docs/http.md lists the routes",
		"there is no route for %s %q", r.Method, r.URL.Path)
}

// A challenger names the scheme in each 401, as HTTP asks. The gateway has no hook for that on a stream.
type challenger struct{ http.ResponseWriter }

func (c challenger) WriteHeader(httpStatus int) {
	if httpStatus == http.StatusUnauthorized {
		c.Header().Set("WWW-Authenticate", "Bearer")
	}
	c.ResponseWriter.WriteHeader(httpStatus)
}

func (c challenger) Unwrap() http.ResponseWriter { return c.ResponseWriter }
