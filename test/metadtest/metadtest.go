// Package metadtest starts a real metad inside a test: the daemon and its embedded etcd, on free
// loopback ports and in a temporary folder. It takes a few tens of milliseconds.
//
//	server := metadtest.Start(t, meta.Config{})
//	go runMyComputeNode(t.Context(), server.Addr)
//	_, err := server.Client.Jobs.CreateJob(t.Context(), request)
package metadtest

import (
	"cmp"
	"testing"
	"time"

	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/metad/metad/api/client"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/port"
)

// A daemon would set this at its start, while a test's own etcd may be reading it.
func init() { wal.SegmentSizeBytes = 4 << 20 }

// A Server is a daemon that runs until its test ends.
type Server struct {
	// Addr is the gRPC address, for compute nodes and clients. HTTPAddr is the HTTP one.
	Addr, HTTPAddr string
	// Client is connected to the daemon, and outlasts a Restart.
	Client *client.Client

	tb     testing.TB
	cfg    meta.Config
	daemon *meta.Daemon
}

// Start starts a daemon, or fails the test. Where cfg is silent, the addresses are free ports, the
// data folder is temporary, and the checkpoint interval is 20 ms.
func Start(tb testing.TB, cfg meta.Config) *Server {
	tb.Helper()
	for _, addr := range []*string{&cfg.Listen, &cfg.HTTP} {
		if *addr == "" {
			*addr = port.Reserve(tb) // The kernel could give a port of its choosing to someone else before a Restart.
		}
	}
	cfg.DataDir = cmp.Or(cfg.DataDir, tb.TempDir())
	cfg.CheckpointInterval = cmp.Or(cfg.CheckpointInterval, 20*time.Millisecond)
	s := &Server{tb: tb, cfg: cfg}
	s.start()
	tb.Cleanup(s.Stop)

	var err error
	if s.Client, err = client.New([]string{s.Addr}); err != nil {
		tb.Fatalf("connecting to metad: %v", err)
	}
	tb.Cleanup(func() { _ = s.Client.Close() })
	return s
}

// Restart stops the daemon, if it runs, and starts it on the same store and addresses. To compute
// nodes that is a change of leader.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Stop()
	s.start()
}

// Stop stops the daemon. Compute nodes run on, and keep trying to reach it.
func (s *Server) Stop() {
	s.tb.Helper()
	if err := s.daemon.Close(); err != nil {
		s.tb.Errorf("metad: %v", err)
	}
}

func (s *Server) start() {
	s.tb.Helper()
	daemon, err := meta.Start(s.tb.Context(), s.cfg)
	if err != nil {
		s.tb.Fatalf("starting metad: %v", err)
	}
	s.daemon, s.Addr, s.HTTPAddr = daemon, daemon.Addr(), daemon.HTTPAddr()
	s.cfg.Listen, s.cfg.HTTP = s.Addr, s.HTTPAddr
}
