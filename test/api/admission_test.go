package api

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

// padded returns a request of about so many bytes, which asks for no work.
func padded(size int) *metadv1.GetStatusRequest {
	request := &metadv1.GetStatusRequest{}
	request.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 1000, protowire.BytesType), make([]byte, size)))
	return request
}

type reply struct {
	code             int
	retryAfter, text string
}

// post sends a body that says it has size bytes, or -1 for one that does not say.
func (c *cluster) post(path, body string, size int) reply {
	request, err := http.NewRequestWithContext(c.Ctx(), http.MethodPost, "http://"+c.server.HTTPAddr+path, strings.NewReader(body))
	require.NoError(c.t, err)
	request.ContentLength = int64(size)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(c.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return reply{response.StatusCode, response.Header.Get("Retry-After"), string(text)}
}

// fillLargeLane declares requests of 16 MiB by HTTP and sends none of their bytes. Eight fill the lane, 128
// the line before it, and one is refused.
func (c *cluster) fillLargeLane() (giveUp func()) {
	var conns []net.Conn
	giveUp = func() {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	c.t.Cleanup(giveUp)
	refused := make(chan struct{}, 8+128+1)
	for range cap(refused) {
		conn, err := net.Dial("tcp", c.server.HTTPAddr)
		require.NoError(c.t, err)
		conns = append(conns, conn)
		fmt.Fprintf(conn, "POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", 16*mib)
		go func() {
			if line, _ := bufio.NewReader(conn).ReadString('\n'); strings.Contains(line, "429") {
				refused <- struct{}{}
			}
		}()
	}
	await.Value(c.t, "a refusal", refused)
	return giveUp
}

func TestLargeRequestsAreBoundedAndHoldUpNothingElse(t *testing.T) {
	c := start(t, meta.Config{})
	c.idlers("A")
	c.Create(graph("j", "1", "f"))
	giveUp := c.fillLargeLane()

	plain := metadv1.NewClusterServiceClient(c.dial())
	_, err := plain.GetStatus(c.Ctx(), padded(2*mib))
	require.Equal(t, codes.Unavailable, status.Code(err))
	require.ErrorContains(t, err, "busy with other large requests")
	require.True(t, client.Detail(err).GetNotApplied())

	spaces := strings.Repeat(" ", 2*mib) + "{}"
	for _, size := range []int{len(spaces), -1} {
		got := c.post("/v1/rebalance", spaces, size)
		require.Equal(t, http.StatusTooManyRequests, got.code, got.text)
		require.Equal(t, "1", got.retryAfter)
		require.Contains(t, got.text, "busy with other large requests")
	}

	require.Equal(t, http.StatusOK, c.post("/v1/rebalance", "{}", -1).code)
	_, err = plain.GetStatus(c.Ctx(), padded(500*kib))
	require.NoError(t, err)
	c.idlers("B")
	c.AwaitCheckpoint("j")

	retried := make(chan error)
	go func() { _, err := c.Cluster.GetStatus(c.Ctx(), padded(2*mib)); retried <- err }()
	giveUp()
	require.NoError(t, await.Value(t, "the client's retry", retried))
}

func TestAnsweredRequestsGiveTheirShareBack(t *testing.T) {
	c := start(t, meta.Config{})
	plain := metadv1.NewClusterServiceClient(c.dial())
	for range 10 { // more than the lane holds
		_, err := plain.GetStatus(c.Ctx(), padded(15*mib))
		require.NoError(t, err)
	}
	_, err := plain.GetStatus(c.Ctx(), padded(2*mib), grpc.UseCompressor(gzip.Name))
	require.NoError(t, err)
	_, err = plain.GetStatus(c.Ctx(), padded(80*mib))
	require.ErrorContains(t, err, "the request is over 80 MiB")
}

func TestARequestThatWouldDecodeToGigabytesIsRefused(t *testing.T) {
	c := start(t, meta.Config{})
	const fragments = 3 << 20
	request := &metadv1.CreateJobRequest{Spec: &metadv1.JobSpec{}}
	field := request.GetSpec().ProtoReflect().Descriptor().Fields().ByName("fragments").Number()
	empty := protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), nil)
	request.GetSpec().ProtoReflect().SetUnknown(bytes.Repeat(empty, fragments))
	c.refused(codes.InvalidArgument, "more than 2097152 values", func() (*metadv1.Outcome, error) {
		return metadv1.NewJobServiceClient(c.dial()).CreateJob(c.Ctx(), request)
	})

	body := `{"fragments":[` + strings.Repeat("{},", fragments) + `{}]}`
	got := c.post("/v1/jobs", body, len(body))
	require.Equal(t, http.StatusRequestEntityTooLarge, got.code)
	require.Contains(t, got.text, "more than 2097152 values")
}

// It takes the ten seconds that a sender is given, beside the other tests.
func TestASenderThatStallsIsCutOff(t *testing.T) {
	c := start(t, meta.Config{})
	body, unsent := io.Pipe()
	defer func() { _ = unsent.Close() }()
	go func() { _, _ = unsent.Write(binary.BigEndian.AppendUint32([]byte{0}, 80*mib)) }()
	request, err := http.NewRequestWithContext(c.Ctx(), http.MethodPost, "http://"+c.addr+metadv1.JobService_CreateJob_FullMethodName, body)
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/grpc")
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	response, err := (&http.Transport{DisableKeepAlives: true, Protocols: &protocols}).RoundTrip(request)
	require.NoError(t, err)
	require.Contains(t, response.Header.Get("Grpc-Message"), "the request arrived at less than")
	require.NoError(t, response.Body.Close())
}
