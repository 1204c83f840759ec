package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	_ "gocloud.dev/blob/s3blob" // for --state-url

	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/compute/kafka"
)

// sources are the operators that this binary adds to the engine's own.
var sources = map[string]engine.NewSource{"kafka": kafka.New}

// operators are the others that it adds.
var operators = map[string]engine.Operator{"kafka_sink": kafka.Sink()}

// compute runs a node, which also has any operators of a user's own.
func (pc processCommands) compute(own engine.Config) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compute --name NAME",
		Short: "Run a compute node of the reference engine",
		Long: `Run a compute node of the reference engine. All nodes of a cluster share one
--state-dir or --state-url. On SIGTERM the node has its actors moved away and then
exits, so no job restarts. Ctrl-C, or a second signal, stops it at once.
Certificates and the token are read again when their files change, and on SIGHUP.`,
		Example: `  metad compute --name w1
  metad compute --name w2 --parallelism 4 --label zone=a --addr meta1:5690,meta2:5690
  metad compute --name w3 --state-url 's3://my-bucket/metad?region=eu-west-1' --cache-dir /var/cache/metad`,
		Args:              operands(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	config := new(NodeConfig(own))
	computeFlags(cmd, config)
	var httpAddr string
	addressFlag(cmd, &httpAddr, "http", "", "serve /healthz, /readyz and /metrics at `HOST:PORT`, in plain text; off by default")
	labels := cmd.Flags().StringSlice("label", nil, "a `KEY=VALUE` that a job's placement can ask for; may be repeated")
	pc.security.clientCAFlag(cmd)
	logger := pc.logFlags(cmd, slog.LevelInfo)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Labels, err = parseLabels(*labels); err != nil {
			return err
		}
		if err := chooseStorage(cmd, config); err != nil {
			return err
		}
		if err := checkWorker(config); err != nil {
			return err
		}
		// The node would retry a malformed address for ever.
		c, err := pc.daemon.connect()
		if err != nil {
			return err
		}
		_ = c.Close()
		reloads := newReloader(logger())
		pc.security.files = reloads.files
		serving, err := pc.security.secureNode(config)
		if err != nil {
			return err
		}

		ctx, leave, stop := leaveOnSignal(cmd.Context())
		defer stop()
		defer reloads.start(ctx)()
		config.Addrs, config.Leave, config.Logger = pc.daemon.addrs, leave, logger()
		if httpAddr != "" {
			stopProbes, err := serveProbes(httpAddr, config, serving)
			if err != nil {
				return err
			}
			defer stopProbes()
		}
		return explainNode(unlessInterrupted(engine.Run(ctx, *config)))
	}
	return cmd
}

func computeFlags(cmd *cobra.Command, config *engine.Config) {
	flags := cmd.Flags()
	flags.StringVar(&config.Name, "name", "", "the worker's `NAME`, which is its identity across restarts")
	flags.IntVar(&config.Parallelism, "parallelism", runtime.GOMAXPROCS(0), "its weight: it should get `N` actors of each fragment")
	flags.IntVar(&config.MaxActors, "max-actors", 0, "host at most `N` actors in all; no limit by default")
	addressFlag(cmd, &config.Listen, "listen", "127.0.0.1:0", "the `HOST:PORT` for records from other nodes")
	advertiseFlag(cmd, &config.Advertise, "the `HOST:PORT` at which other nodes reach this one; by default that of --listen")
	flags.StringVar(&config.StateDir, "state-dir", "metad-state", "the `DIR` for state, shared by all nodes")
	flags.StringVar(&config.StateURL, "state-url", "", "in place of --state-dir, a bucket for state, as the `URL` s3://BUCKET/PREFIX?region=REGION")
	flags.StringVar(&config.CacheDir, "cache-dir", "", "the `DIR` for this node's own working copy of state; a temporary one by default")
	flags.StringVar(&config.FilesRoot, "files-root", ".", "the `DIR` that the paths in jobs start from, and cannot leave")
	flags.StringVar(&config.SecretsDir, "secrets-dir", "", "the `DIR` of the files that a job's config can name as {secret_file: NAME}")
	periodFlag(cmd, &config.LeaveTimeout, "leave-timeout", 30*time.Second, time.Millisecond, "after SIGTERM, how long to wait for the actors to move away")
	require(cmd, "name")
}

// chooseStorage lets --state-url take the place of the default --state-dir. An empty one, as an unset
// variable gives, would put the state in a folder that no other node sees.
func chooseStorage(cmd *cobra.Command, config *engine.Config) error {
	switch {
	case !cmd.Flags().Changed("state-url"):
		return nil
	case cmd.Flags().Changed("state-dir"):
		return usagef("give --state-dir or --state-url, and not both")
	case config.StateURL == "":
		return usagef("--state-url is empty")
	}
	config.StateDir = ""
	return nil
}

func parseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, usagef("--label must be KEY=VALUE, not %q", pair)
		}
		if _, twice := labels[key]; twice {
			return nil, usagef("--label gives %q twice", key)
		}
		labels[key] = value
	}
	return labels, nil
}

// leaveOnSignal closes leave at a first SIGTERM, and ends ctx at Ctrl-C or at a second signal.
func leaveOnSignal(parent context.Context) (ctx context.Context, leave chan struct{}, stop context.CancelFunc) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, stop = context.WithCancel(parent)
	leave = make(chan struct{})
	next := func() os.Signal {
		select {
		case s := <-signals:
			return s
		case <-ctx.Done():
			return nil
		}
	}
	go func() {
		defer signal.Stop(signals)
		defer stop()
		if next() == syscall.SIGTERM {
			close(leave)
			next()
		}
	}()
	return ctx, leave, stop
}
