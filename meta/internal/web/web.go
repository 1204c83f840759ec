package web

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"github.com/metad/metad/meta/internal/admission"
	"github.com/metad/metad/meta/internal/auth"
	"github.com/metad/metad/meta/internal/driver"
)

const (
	// pipeSize is the buffer of the connection to the gRPC server.
	pipeSize = 256 << 10
	// closeTimeout is how long a closing server lets its last answers travel.
	closeTimeout = 250 * time.Millisecond
)

// A Seat says whether the daemon could lead, and whether it does. It is a *driver.Seat.
type Seat interface {
	Ready() error
	Term() (*driver.Term, error)
}

// Config is a server's settings.
type Config struct {
	// API answers the calls under /v1. Whoever made it stops it, ahead of Close.
	API     *grpc.Server
	Seat    Seat
	Metrics http.Handler
	// Hosts are the names that requests may be for, besides localhost and IP addresses. Ports are ignored.
	Hosts []string
	// TLS gives the settings with which the daemon serves. It is nil for plain text.
	TLS    func() *tls.Config
	Access *auth.Checker
	Gate   *admission.Gate
	Logger *slog.Logger
}

// A Server serves one listener.
type Server struct {
	cfg  Config
	http *http.Server
}

// New returns a server that does nothing until Serve.
func New(cfg Config) *Server {
	return &Server{cfg: cfg, http: &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelWarn),
	}}
}

// Serve returns http.ErrServerClosed after Close, or else why it cannot go on. It closes l.
func (s *Server) Serve(l net.Listener) error {
	pipe := bufconn.Listen(pipeSize)
	own, err := dialPipe(pipe)
	if err != nil {
		return errors.CombineErrors(err, l.Close())
	}
	var piping sync.WaitGroup
	piping.Go(func() { _ = s.cfg.API.Serve(pipe) }) // only closing the pipe makes it fail
	defer piping.Wait()

	api := &toLeader{seat: s.cfg.Seat, own: own, transport: peerTransport(s.cfg.TLS)}
	s.http.Handler = s.handler(newGateway(api))
	return errors.CombineErrors(s.http.Serve(l), errors.Join(api.Close(), pipe.Close()))
}

// Close stops the server, and cuts off whoever is still connected after a moment.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) == nil {
		return nil
	}
	return s.http.Close()
}

func (s *Server) handler(gateway http.Handler) http.Handler {
	named := http.NewServeMux()
	named.Handle("/v1/", sameOrigin(s.forReaders(admitted(s.cfg.Gate, s.withJobFiles(gateway)))))
	named.Handle("/metrics", s.forReaders(s.cfg.Metrics))
	named.HandleFunc("GET /openapi.json", serveOpenAPI)
	named.Handle("/", dashboard())

	// Probes change nothing and are asked for by all sorts of names, so they take any Host.
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(func() error { return nil }))
	mux.Handle("GET /readyz", probe(func() error { return s.cfg.Seat.Ready() }))
	mux.Handle("GET /leaderz", probe(func() error { _, err := s.cfg.Seat.Term(); return err }))
	mux.Handle("/", knownHost(s.cfg.Hosts, named))
	return withPolicy(bounded(mux))
}

// forReaders turns strangers away before their body is read. A call that needs more than a reader is
// for the gRPC server to refuse.
func (s *Server) forReaders(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := s.require(auth.Reader, r); err != nil {
			fail(challenger{w}, http.StatusUnauthorized, status.Convert(err))
			return
		}
		next.ServeHTTP(w, r)
	}
}

func (s *Server) require(need auth.Role, r *http.Request) error {
	_, err := s.cfg.Access.Require(need, auth.Call{Target: r.URL.Path, From: r.RemoteAddr, Authorization: r.Header.Values("Authorization")})
	return err
}

func probe(trouble func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := trouble(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}
