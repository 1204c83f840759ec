package main

import (
	"context"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"go.etcd.io/etcd/server/v3/embed"

	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
)

const freePort = "127.0.0.1:0"

// Etcd is a child that is one etcd member, with the default limits, and syncs its disk.
type Etcd struct{}

// Start gives the client address.
func (*Etcd) Start(dir string, addr *string) error {
	cfg := embed.NewConfig()
	cfg.Dir, cfg.LogLevel = dir, "fatal"
	cfg.ListenPeerUrls, cfg.ListenClientUrls = nil, []url.URL{{Scheme: "http", Host: freePort}}
	cfg.TickMs, cfg.ElectionMs = 10, 100
	server, err := embed.StartEtcd(cfg)
	if err != nil {
		return err
	}
	<-server.Server.ReadyNotify()
	*addr = server.Clients[0].Addr().String()
	return nil
}

// Daemon is a child that is metad.
type Daemon struct{ daemon *meta.Daemon }

// DaemonConfig is the part of meta.Config that rows set.
type DaemonConfig struct {
	Listen, DataDir                   string
	Etcd                              []string
	CheckpointInterval, WorkerTimeout time.Duration
}

// Start gives the gRPC address.
func (d *Daemon) Start(cfg DaemonConfig, addr *string) (err error) {
	d.daemon, err = meta.Start(context.Background(), meta.Config{
		Listen: cfg.Listen, HTTP: freePort, DataDir: cfg.DataDir, Etcd: cfg.Etcd,
		CheckpointInterval: cfg.CheckpointInterval, WorkerTimeout: cfg.WorkerTimeout,
	})
	if err == nil {
		*addr = d.daemon.Addr()
	}
	return err
}

// Close resigns.
func (d *Daemon) Close(None, *None) error { return d.daemon.Close() }

// Node is a child that runs the reference engine, and notes when its sinks take records.
type Node struct {
	mu    sync.Mutex
	taken []int64
}

// maxTaken bounds the notes between two calls of Taken. The first are kept.
const maxTaken = 1 << 16

// NodeConfig is the part of engine.Config that rows set.
type NodeConfig struct{ Daemon, Name, Dir string }

// Run returns only if the node fails.
func (n *Node) Run(cfg NodeConfig, _ *None) error {
	return engine.Run(context.Background(), engine.Config{
		Addrs: []string{cfg.Daemon}, Name: cfg.Name, Parallelism: 4, StateDir: cfg.Dir + "/state", FilesRoot: cfg.Dir,
		Logger: slog.New(slog.DiscardHandler),
		Tap: func([]byte) {
			n.mu.Lock()
			defer n.mu.Unlock()
			if len(n.taken) < maxTaken {
				n.taken = append(n.taken, time.Now().UnixNano())
			}
		},
	})
}

// Taken gives the times since the last call, in Unix nanoseconds.
func (n *Node) Taken(_ None, times *[]int64) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	*times, n.taken = n.taken, nil
	return nil
}
