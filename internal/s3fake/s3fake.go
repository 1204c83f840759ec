// Package s3fake is an S3 server in the process, on loopback, for tests and benchmarks.
package s3fake

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// Env is the environment that a client needs. It keeps the AWS SDK from looking for credentials
// anywhere else, and above all from asking the instance metadata address.
var Env = []string{
	"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_EC2_METADATA_DISABLED=true",
	"AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

// Handler stands in front of the server, which it may pass a request on to.
type Handler func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Server has one bucket, in memory.
type Server struct {
	http    *httptest.Server
	handler atomic.Pointer[Handler]
}

// Start starts a server, and sets Env in this process.
func Start() *Server {
	for _, variable := range Env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // The names are valid.
	}
	backend := s3mem.New()
	_ = backend.CreateBucket("bucket") // It fails only for one that exists.
	s, fake := &Server{}, gofakes3.New(backend).Server()
	s.Intercept(nil)
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*s.handler.Load())(w, r, fake) }))
	return s
}

// URL returns a state URL for a prefix in the bucket.
func (s *Server) URL(prefix string) string {
	return "s3://bucket/" + prefix + "?region=us-east-1&use_path_style=true&endpoint=" + s.http.URL
}

// Intercept sends later requests through a handler, to fail, delay or count them. Nil ends that.
func (s *Server) Intercept(h Handler) {
	if h == nil {
		h = func(w http.ResponseWriter, r *http.Request, server http.Handler) { server.ServeHTTP(w, r) }
	}
	s.handler.Store(&h)
}

// Close stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}
