package cli

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/internal/reload"
)

// probeTimeout bounds each request to a node's HTTP port, and an idle connection.
const probeTimeout = 30 * time.Second

// serveProbes answers a compute node's probes and scrapes at an address, until stop is called.
// The node stays ready while it has no leader, since its jobs go on and its peers must still find it.
func serveProbes(addr string, config *engine.Config, certificate func() *tls.Config) (stop func(), err error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, errors.WithHint(errors.Wrap(err, "--http"), "Stop whatever is using that address, or give another. Port 0 takes a free one.")
	}
	var registered atomic.Bool
	attached := prometheus.NewGauge(prometheus.GaugeOpts{Name: "metad_compute_attached", Help: "1 while the node has a stream to the leader."})
	config.Attached = func(is bool) {
		if !is {
			attached.Set(0)
			return
		}
		attached.Set(1)
		registered.Store(true)
	}
	build := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "metad_compute_build_info", Help: "1, with the node's version as labels.",
		ConstLabels: prometheus.Labels{"version": version(), "goversion": runtime.Version()},
	}, func() float64 { return 1 })
	registry := prometheus.NewRegistry()
	registry.MustRegister(attached, build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if certificate != nil {
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "metad_certificate_expiry_timestamp_seconds", Help: "When the node's certificate expires.",
		}, func() float64 { return float64(reload.ValidityOf(certificate()).Until.Unix()) }))
	}

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !registered.Load() {
			http.Error(w, "the node has not registered with a leader yet", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{
		Handler: mux, ReadTimeout: probeTimeout, WriteTimeout: probeTimeout, ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug),
	}
	go func() { _ = server.Serve(listener) }() // If it ends early, the probes fail, which is the alarm.
	config.Logger.Info("the node serves probes and metrics", "http", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}
