package cli

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/metad/metad/meta"
)

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Run the daemon until Ctrl-C or SIGTERM. It keeps its records in an embedded etcd,
unless --etcd is given. Daemons that share an etcd and a prefix elect a leader.`,
		Example: `  metad serve
  metad serve --etcd http://etcd1:2379,http://etcd2:2379 --listen 127.0.0.1:5700 --http 127.0.0.1:5701`,
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	config := &meta.Config{}
	serveFlags(cmd, config)
	autoScale := cmd.Flags().Bool("auto-scale", true, "let adaptive jobs follow the cluster's size")
	logger := a.logFlags(cmd, slog.LevelInfo)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config.NoAutoScale, config.Logger = !*autoScale, logger()
		if err := a.chooseStore(cmd, &config.DataDir, &config.Etcd); err != nil {
			return err
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		daemon, err := meta.Start(ctx, *config)
		if err != nil {
			return unlessInterrupted(err)
		}
		a.printFields(map[string]string{"addr": daemon.Addr(), "http": daemon.HTTPAddr()},
			"metad serves gRPC on %s and HTTP on %s.", daemon.Addr(), cmp.Or(daemon.HTTPAddr(), "no port"))
		select {
		case <-ctx.Done():
			return daemon.Close()
		case <-daemon.Done():
			return cmp.Or(unlessInterrupted(daemon.Err()), daemon.Close())
		}
	}
	return a.listens(cmd)
}

func serveFlags(cmd *cobra.Command, config *meta.Config) {
	flags := cmd.Flags()
	listenFlags(cmd, &config.Listen, &config.HTTP)
	flags.StringVar(&config.Advertise, "advertise", "", "the `HOST:PORT` at which others reach this daemon; by default that of --listen")
	flags.StringSliceVar(&config.HTTPHosts, "http-host", nil, "further `NAMES` by which --http is reached, such as a load balancer's")
	flags.StringVar(&config.DataDir, "data-dir", "metad-data", "the `DIR` of the embedded etcd")
	flags.StringSliceVar(&config.Etcd, "etcd", nil, "use the etcd at these `URLS`, not an embedded one")
	flags.StringVar(&config.Prefix, "prefix", "/metad", "the `PREFIX` of this cluster's keys in etcd")
	flags.BoolVar(&config.CompactEtcd, "compact-etcd", false, "compact the history of the etcd at --etcd, other users' keys included")
	flags.Int64Var(&config.QuotaBytes, "quota-bytes", 0, "etcd's quota in `BYTES`, which status warns of; 2 GiB by default")
	durationFlag(cmd, &config.CheckpointInterval, "checkpoint-interval", time.Second, "the time between checkpoints, for jobs that set none")
	durationFlag(cmd, &config.CheckpointTimeout, "checkpoint-timeout", 5*time.Minute, "restart a dataflow whose barrier takes longer than this")
	durationFlag(cmd, &config.WorkerTimeout, "worker-timeout", 5*time.Second, "a worker that is silent for this long is lost")
	durationFlag(cmd, &config.LeaseTTL, "lease-ttl", 3*time.Second, "a leader that is silent for this long is replaced")
}

func listenFlags(cmd *cobra.Command, grpc, http *string) {
	cmd.Flags().StringVar(grpc, "listen", defaultAddr, "the `HOST:PORT` for gRPC; port 0 takes a free one")
	cmd.Flags().StringVar(http, "http", defaultHTTP, "the `HOST:PORT` for HTTP; port 0 takes a free one")
}

// chooseStore clears whichever of --data-dir and --etcd is not meant.
func (a *app) chooseStore(cmd *cobra.Command, dir *string, etcd *[]string) error {
	switch {
	case len(*etcd) == 0:
	case cmd.Flags().Changed("data-dir") && a.typed(cmd, "data-dir") == a.typed(cmd, "etcd"):
		return usagef("give --data-dir or --etcd, not both")
	case a.typed(cmd, "data-dir"):
		*etcd = nil
	default:
		*dir = ""
	}
	return nil
}
