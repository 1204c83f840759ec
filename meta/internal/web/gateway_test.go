package web

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/metad/metad/meta/internal/admission"
	"github.com/metad/metad/meta/internal/auth"
	"github.com/metad/metad/meta/internal/driver"
)

// offHTTP gives the reason why a service, or one RPC, has no route.
var offHTTP = map[protoreflect.FullName]string{
	"metad.v1.WorkerService": "a worker needs a stream in both directions",
	"metad.v1.BackupService": "a backup holds the fragments' configs, and is a file for the command line to write",
}

type rule struct{ Selector, Get, Post string }

func readRules(t *testing.T) []rule {
	source, err := os.ReadFile("routes/routes.yaml")
	require.NoError(t, err)
	var file struct{ HTTP struct{ Rules []rule } }
	require.NoError(t, yaml.Unmarshal(source, &file))
	require.NotEmpty(t, file.HTTP.Rules)
	return file.HTTP.Rules
}

func (r rule) route() (method, path string) {
	if r.Get != "" {
		return http.MethodGet, strings.ReplaceAll(r.Get, "=**", "")
	}
	return http.MethodPost, r.Post
}

func TestEveryRPCHasARouteOrAReason(t *testing.T) {
	rules := map[protoreflect.FullName]rule{}
	for _, r := range readRules(t) {
		rules[protoreflect.FullName(r.Selector)] = r
	}
	protoregistry.GlobalFiles.RangeFilesByPackage("metad.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				rpc := service.Methods().Get(j)
				r, routed := rules[rpc.FullName()]
				exempt := offHTTP[service.FullName()]+offHTTP[rpc.FullName()] != ""
				require.NotEqual(t, routed, exempt, "give %s either a route in routes.yaml or a reason in offHTTP", rpc.FullName())
				require.False(t, r.Get != "" && rpc.Output().Name() == "Outcome", "%s changes something, so it takes POST", rpc.FullName())
				delete(rules, rpc.FullName())
			}
		}
		return true
	})
	require.Empty(t, rules)
}

func TestEveryRouteIsDocumented(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/http.md")
	require.NoError(t, err)
	for _, r := range readRules(t) {
		method, path := r.route()
		require.Contains(t, string(docs), fmt.Sprintf("| `%s %s` | `%s` |", method, path, protoreflect.FullName(r.Selector).Name()))
	}
}

func TestEveryRouteMeetsTheServersInterceptorWithItsToken(t *testing.T) {
	type call struct {
		method string
		header metadata.MD
	}
	calls := make(chan call, 1)
	api := grpc.NewServer(
		grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return nil }),
		grpc.StreamInterceptor(func(_ any, stream grpc.ServerStream, info *grpc.StreamServerInfo, _ grpc.StreamHandler) error {
			header, _ := metadata.FromIncomingContext(stream.Context())
			calls <- call{info.FullMethod, header}
			return status.Error(codes.Unauthenticated, "that token is not known")
		}))
	address := serve(t, api)

	for _, r := range readRules(t) {
		method, path := r.route()
		request, err := http.NewRequestWithContext(t.Context(), method, address+regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "7"), nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", "Bearer sesame")
		request.Header.Set("Grpc-Metadata-Role", "admin")
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusUnauthorized, response.StatusCode, "%s: is it generated, and its service registered?", r.Selector)
		require.Equal(t, "Bearer", response.Header.Get("WWW-Authenticate"))

		seen := <-calls
		require.Equal(t, r.Selector, strings.ReplaceAll(seen.method[1:], "/", "."))
		require.Equal(t, []string{"Bearer sesame"}, seen.header.Get("authorization"))
		require.Empty(t, seen.header.Get("role"))
	}
}

type leading struct{}

func (leading) Ready() error                { return nil }
func (leading) Term() (*driver.Term, error) { return new(driver.Term), nil }

func serve(t *testing.T, api *grpc.Server) (url string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	log := slog.New(slog.DiscardHandler)
	s := New(Config{API: api, Seat: leading{}, Access: auth.NewChecker(nil, log), Gate: admission.NewGate(), Metrics: http.NotFoundHandler(), Logger: log})
	served := make(chan error)
	go func() { served <- s.Serve(l) }()
	t.Cleanup(func() {
		api.Stop()
		require.NoError(t, s.Close())
		require.ErrorIs(t, <-served, http.ErrServerClosed)
	})
	return "http://" + l.Addr().String()
}
