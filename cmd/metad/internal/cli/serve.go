package cli

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/cmd/metad/internal/memcap"
	"github.com/metad/metad/meta"
)

func (pc processCommands) serve() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Run the daemon until Ctrl-C or SIGTERM. It keeps its records in an embedded etcd,
unless --etcd is given. Daemons that share an etcd and a prefix elect a leader.
Certificates and tokens are read again when their files change, and on SIGHUP.`,
		Example: `  metad serve
  metad serve --etcd http://etcd1:2379,http://etcd2:2379 --listen 127.0.0.1:5700 --http 127.0.0.1:5701
  metad serve --listen :5690 --tls-cert meta1.pem --tls-key meta1.key --auth-file tokens`,
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	config := &meta.Config{Version: version()}
	serveFlags(cmd, config)
	store := addStoreFlags(cmd, config, "metad-data")
	pc.security.clientCAFlag(cmd)
	cmd.Flags().StringVar(&pc.security.peerCA, "peer-ca", "", "to pass HTTP calls on to the leader, trust the authorities in this `FILE`; by default --tls-client-ca's, or the system's")
	autoScale := cmd.Flags().Bool("auto-scale", true, "let metad move actors unasked: to follow the cluster's size, to even them out, and to balance and size jobs by load")
	maxSeries := cmd.Flags().Uint32("max-series", 10_000, "the most Prometheus series, `N`, that name a job, a fragment or a worker")
	cmd.Flags().IntVar(&config.KeepBackups, "keep-backups", 3, "have engines keep the state of the last `N` backups, so that those can be restored")
	logger := pc.logFlags(cmd, slog.LevelInfo)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		for _, host := range config.HTTPHosts {
			if host == "" || strings.Contains(host, "/") {
				return usagef("--http-host must be a host's name, not %q", host)
			}
		}
		if config.KeepBackups < 1 || config.KeepBackups > catalog.MaxKeptBackups {
			return usagef("--keep-backups must be 1 to %d", catalog.MaxKeptBackups)
		}
		config.NoAutoScale, config.Insecure, config.Logger = !*autoScale, pc.security.insecure, logger()
		config.MaxSeries = cmp.Or(int(*maxSeries), -1) // to Config, 0 is the default
		reloads := newReloader(config.Logger)
		pc.security.files = reloads.files
		if config.GetTLS, err = pc.security.renewedServerTLS(func(tls.Certificate) error { return nil }); err != nil {
			return err
		}
		if err := store.complete(pc.security, pc.console); err != nil {
			return err
		}
		if limit := memcap.Apply(); limit > 0 {
			config.Logger.Info("memory is capped, so garbage is collected sooner", "soft_limit_mib", limit>>20)
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		daemon, err := meta.Start(ctx, *config)
		if err != nil {
			return unlessInterrupted(err)
		}
		defer reloads.start(ctx, daemon.Reload)()
		pc.printFields(map[string]string{"addr": daemon.Addr(), "http": daemon.HTTPAddr()},
			"metad serves gRPC on %s and HTTP on %s.", daemon.Addr(), daemon.HTTPAddr())
		select {
		case <-ctx.Done():
			return daemon.Close()
		case <-daemon.Done():
			return cmp.Or(unlessInterrupted(daemon.Err()), daemon.Close())
		}
	}
	return without(cmd, map[string]string{
		"addr":       ownAddress,
		"tls-ca":     "To check callers' certificates, give --tls-client-ca. To check the leader's, give --peer-ca.",
		"token-file": "The tokens that it accepts are in --auth-file.",
	})
}

func serveFlags(cmd *cobra.Command, config *meta.Config) {
	flags := cmd.Flags()
	listenFlags(cmd, &config.Listen, &config.HTTP)
	advertiseFlag(cmd, &config.Advertise, "the `HOST:PORT` at which others reach this daemon; by default that of --listen")
	flags.StringSliceVar(&config.HTTPHosts, "http-host", nil, "further `NAMES` by which --http is reached, such as a load balancer's")
	flags.StringVar(&config.AuthFile, "auth-file", "", "ask callers for a token from this `FILE`, whose lines are: reader|worker|backup|admin TOKEN [NAME]")
	flags.BoolVar(&config.CompactEtcd, "compact-etcd", false, "compact the history of the etcd at --etcd, other users' keys included")
	periodFlag(cmd, &config.CheckpointInterval, "checkpoint-interval", time.Second, time.Millisecond, "the time between checkpoints, for jobs that set none")
	periodFlag(cmd, &config.CheckpointTimeout, "checkpoint-timeout", 5*time.Minute, 10*time.Millisecond, "restart a dataflow whose barrier takes longer than this")
	periodFlag(cmd, &config.WorkerTimeout, "worker-timeout", 5*time.Second, 50*time.Millisecond, "a worker that is silent for this long is lost")
	periodFlag(cmd, &config.LoadInterval, "load-interval", 10*time.Second, 10*time.Millisecond, "how often workers report their load")
	periodFlag(cmd, &config.LeaseTTL, "lease-ttl", 3*time.Second, time.Second, "a leader that is silent for this long is replaced")
}

func listenFlags(cmd *cobra.Command, grpc, http *string) {
	addressFlag(cmd, grpc, "listen", defaultAddr, "the `HOST:PORT` for gRPC; port 0 takes a free one")
	addressFlag(cmd, http, "http", defaultHTTP, "the `HOST:PORT` for HTTP; port 0 takes a free one")
}
