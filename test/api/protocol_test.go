package api

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

func validHello(name string) *metadv1.Hello {
	return &metadv1.Hello{ProtocolVersion: 1, Name: name, Parallelism: 2, ProcessNonce: 1}
}

func asHello(hello *metadv1.Hello) *metadv1.AttachRequest {
	return &metadv1.AttachRequest{Kind: &metadv1.AttachRequest_Hello{Hello: hello}}
}

func asReport(report *metadv1.Report) *metadv1.AttachRequest {
	return &metadv1.AttachRequest{Kind: &metadv1.AttachRequest_Report{Report: report}}
}

// open opens a worker's stream, and sends the messages for as long as the daemon listens.
func open(ctx context.Context, t *testing.T, conn *grpc.ClientConn, messages ...*metadv1.AttachRequest) metadv1.WorkerService_AttachClient {
	stream, err := metadv1.NewWorkerServiceClient(conn).Attach(ctx)
	require.NoError(t, err)
	for _, message := range messages {
		_ = stream.Send(message) // Recv has the reason
	}
	return stream
}

func attach(t *testing.T, conn *grpc.ClientConn, hello *metadv1.Hello) metadv1.WorkerService_AttachClient {
	return open(await.Context(t), t, conn, asHello(hello))
}

func TestHealthAndReflection(t *testing.T) {
	c := start(t, meta.Config{})
	conn := c.dial()
	health, err := healthpb.NewHealthClient(conn).Check(c.Ctx(), &healthpb.HealthCheckRequest{})
	require.NoError(t, err)
	require.Equal(t, healthpb.HealthCheckResponse_SERVING, health.GetStatus())

	mirror, err := reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(c.Ctx())
	require.NoError(t, err)
	require.NoError(t, mirror.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}))
	answer, err := mirror.Recv()
	require.NoError(t, err)
	var names []string
	for _, service := range answer.GetListServicesResponse().GetService() {
		names = append(names, service.GetName())
	}
	require.Subset(t, names, []string{"metad.v1.ClusterService", "metad.v1.JobService", "metad.v1.ScaleService", "metad.v1.WorkerService"})
}

func TestABadHelloIsDismissedWithItsReason(t *testing.T) {
	c := start(t, meta.Config{})
	conn := c.dial()
	for reason, spoil := range map[string]func(*metadv1.Hello){
		"protocol version 2": func(h *metadv1.Hello) { h.ProtocolVersion = 2 },
		"not a valid name":   func(h *metadv1.Hello) { h.Name = "a/b" },
		"parallelism":        func(h *metadv1.Hello) { h.Parallelism = 0 },
		"storage id":         func(h *metadv1.Hello) { h.StorageId = string(make([]byte, 65)) },
		"nonce":              func(h *metadv1.Hello) { h.ProcessNonce = 0 },
		`cluster "another"`:  func(h *metadv1.Hello) { h.ClusterId = "another" },
	} {
		hello := validHello("A")
		spoil(hello)
		answer, err := attach(t, conn, hello).Recv()
		require.NoError(t, err)
		require.Equal(t, metadv1.Dismissal_REASON_REFUSED, answer.GetDismissal().GetReason())
		require.Contains(t, answer.GetDismissal().GetMessage(), reason)
	}
	require.Empty(t, c.Workers())
}

func TestAStreamHasOneHelloWhichComesFirst(t *testing.T) {
	c := start(t, meta.Config{})
	conn, hello := c.dial(), asHello(validHello("A"))
	for _, messages := range [][]*metadv1.AttachRequest{{}, {{}}, {asReport(&metadv1.Report{})}, {hello, hello}} {
		stream := open(c.Ctx(), t, conn, messages...)
		err := stream.CloseSend()
		for err == nil {
			_, err = stream.Recv()
		}
		require.Equal(t, codes.InvalidArgument, status.Code(err), "%v: %v", messages, err)
	}
}
