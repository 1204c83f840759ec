package security

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

var callers = []string{"", readerToken, workerToken, backupToken, adminToken}

var reads = regexp.MustCompile(`^/grpc\.reflection\.|^/metad\.v1\.(Cluster|Job|Scale|Load|Savepoint)Service/(Get|List|Watch|Locate)`)

// mayCall says, apart from the daemon's own table, who should be let in.
func mayCall(token, method string) bool {
	switch {
	case strings.HasPrefix(method, "/grpc.health.") || token == adminToken:
		return true
	case strings.HasPrefix(method, "/metad.v1.WorkerService/"):
		return token == workerToken
	case strings.HasPrefix(method, "/metad.v1.BackupService/"):
		return token == backupToken
	default:
		return token != "" && reads.MatchString(method)
	}
}

// methodsOf asks the daemon what it serves.
func methodsOf(t *testing.T, conn *grpc.ClientConn) (methods []string) {
	ctx, cancel := context.WithCancel(await.Context(t))
	defer cancel()
	stream, err := reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(ctx)
	require.NoError(t, err)
	require.NoError(t, stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}))
	answer, err := stream.Recv()
	require.NoError(t, err)
	for _, service := range answer.GetListServicesResponse().GetService() {
		descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service.Name))
		require.NoError(t, err)
		all := descriptor.(protoreflect.ServiceDescriptor).Methods()
		for i := range all.Len() {
			methods = append(methods, fmt.Sprintf("/%s/%s", service.Name, all.Get(i).Name()))
		}
	}
	return methods
}

// call sends one message to a method of any kind, and returns the code of the first answer.
func call(t *testing.T, conn *grpc.ClientConn, method string, request any) codes.Code {
	ctx, cancel := context.WithCancel(await.Context(t))
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	require.NoError(t, err)
	_, _ = stream.SendMsg(request), stream.CloseSend() // a refusal may come first
	return status.Code(stream.RecvMsg(&emptypb.Empty{}))
}

// A new RPC fails this test until it has a role, since the daemon then refuses even an admin.
func TestEveryRegisteredMethodHasItsRole(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	methods := methodsOf(t, dial(t, daemon.Addr, readerToken))
	require.Contains(t, methods, metadv1.BackupService_CreateBackup_FullMethodName)

	for _, token := range callers {
		conn := dial(t, daemon.Addr, token)
		for _, method := range methods {
			switch got := call(t, conn, method, &emptypb.Empty{}); {
			case mayCall(token, method):
				require.NotContains(t, []codes.Code{codes.Unauthenticated, codes.PermissionDenied, codes.Unavailable}, got, "%s by %q", method, token)
			case token == "":
				require.Equal(t, codes.Unauthenticated, got, method)
			default:
				require.Equal(t, codes.PermissionDenied, got, "%s by %q", method, token)
			}
		}
	}
}

func TestHTTPHasTheSameRoles(t *testing.T) {
	t.Parallel()
	daemon := startDaemon(t, meta.Config{})
	for route, want := range map[string][5]int{
		// No token, a reader, a worker, an admin, and an unknown token.
		"GET /":              {200, 200, 200, 200, 200},
		"GET /healthz":       {200, 200, 200, 200, 200},
		"GET /readyz":        {200, 200, 200, 200, 200},
		"GET /metrics":       {401, 200, 200, 200, 401},
		"GET /v1/status":     {401, 200, 200, 200, 401},
		"GET /v1/jobs":       {401, 200, 200, 200, 401},
		"POST /v1/rebalance": {401, 403, 403, 200, 401},
	} {
		method, path, _ := strings.Cut(route, " ")
		for i, token := range []string{"", readerToken, workerToken, adminToken, "token-of-a-stranger"} {
			got, err := fetch(t, nil, method, "http://"+daemon.HTTPAddr+path, token)
			require.NoError(t, err)
			require.Equal(t, want[i], got, "%s by %q", route, token)
		}
	}
}

type countedConn struct {
	net.Conn
	written *atomic.Int64
}

func (c countedConn) Write(p []byte) (int, error) {
	c.written.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func TestAStrangersMessageIsNotRead(t *testing.T) {
	t.Parallel()
	const size = 24 << 20
	daemon, large := startDaemon(t, meta.Config{}), wrapperspb.String(strings.Repeat("x", size))
	for _, c := range []struct {
		token, method string
		want          codes.Code
		read          bool
	}{
		{"", metadv1.JobService_DropJob_FullMethodName, codes.Unauthenticated, false},
		{"", metadv1.WorkerService_Attach_FullMethodName, codes.Unauthenticated, false},
		{"", healthpb.Health_Check_FullMethodName, codes.OK, false},
		{"", "/metad.v1.JobService/Unknown", codes.Unimplemented, false},
		{readerToken, metadv1.JobService_DropJob_FullMethodName, codes.PermissionDenied, false},
		{adminToken, metadv1.ClusterService_GetStatus_FullMethodName, codes.OK, true},
	} {
		var written atomic.Int64
		conn := dial(t, daemon.Addr, c.token, grpc.WithContextDialer(func(ctx context.Context, addr string) (net.Conn, error) {
			raw, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
			return countedConn{raw, &written}, err
		}))
		require.Equal(t, c.want, call(t, conn, c.method, large), c.method)
		require.Equal(t, c.read, written.Load() > size, "%s by %q took %d bytes", c.method, c.token, written.Load())
	}
}

func TestAStrangersBodyIsNotAwaited(t *testing.T) {
	t.Parallel()
	conn, err := net.Dial("tcp", startDaemon(t, meta.Config{}).HTTPAddr)
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	fmt.Fprint(conn, "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8000000\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusUnauthorized, response.StatusCode)
	require.Equal(t, "Bearer", response.Header.Get("WWW-Authenticate"))
}
