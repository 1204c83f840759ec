package main

import (
	"context"
	"log/slog"
	"net/url"
	"sync/atomic"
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
	LoadInterval, LeaseTTL            time.Duration
	NoAutoScale                       bool
}

// Start returns once the daemon listens.
func (d *Daemon) Start(cfg DaemonConfig, _ *None) (err error) {
	d.daemon, err = meta.Start(context.Background(), meta.Config{
		Listen: cfg.Listen, HTTP: freePort, DataDir: cfg.DataDir, Etcd: cfg.Etcd, NoAutoScale: cfg.NoAutoScale,
		CheckpointInterval: cfg.CheckpointInterval, WorkerTimeout: cfg.WorkerTimeout, LoadInterval: cfg.LoadInterval, LeaseTTL: cfg.LeaseTTL,
	})
	return err
}

// Close resigns.
func (d *Daemon) Close(None, *None) error { return d.daemon.Close() }

// Node is a child that runs the reference engine, and notes when its sinks take records.
type Node struct {
	// first is when they first took one since the last call of Taken, in Unix nanoseconds, or 0.
	first     atomic.Int64
	stopwatch stopwatch
}

// NodeConfig is the part of engine.Config that rows set.
type NodeConfig struct {
	Daemon, Name, Dir, CacheDir string
	// StateURL, if set, takes the place of a folder in Dir.
	StateURL string
	// Timed, if set, is the source whose records the sinks time.
	Timed *timed
}

// Run returns only if the node fails.
func (n *Node) Run(cfg NodeConfig, _ *None) error {
	config := engine.Config{
		Addrs: []string{cfg.Daemon}, Name: cfg.Name, Parallelism: 4, FilesRoot: cfg.Dir, StateURL: cfg.StateURL, CacheDir: cfg.CacheDir,
		Logger: slog.New(slog.DiscardHandler), Sources: map[string]engine.NewSource{"timed": newTimed, "surge": newSurge},
		Tap: func([]byte) {
			if n.first.Load() == 0 {
				n.first.Store(time.Now().UnixNano())
			}
		},
	}
	if cfg.StateURL == "" {
		config.StateDir = cfg.Dir + "/state"
	}
	if cfg.Timed != nil {
		n.stopwatch.source, config.Tap = *cfg.Timed, n.stopwatch.tap
	}
	return engine.Run(context.Background(), config)
}

// Taken gives the time of the first record since the last call, in Unix nanoseconds, if there was one.
func (n *Node) Taken(_ None, times *[]int64) error {
	if first := n.first.Swap(0); first != 0 {
		*times = []int64{first}
	}
	return nil
}

// Arrivals gives those of the timed source since the last call.
func (n *Node) Arrivals(_ None, period *Arrivals) error {
	*period = n.stopwatch.take()
	return nil
}
