package cli

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/metad/metad/cmd/metad/internal/playground"
)

func (pc processCommands) playground() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "playground [FILES...]",
		Short: "Run a whole cluster and a word count in one process",
		Long: `Run the daemon, the compute nodes w1 to w3, and the job wordcount, until Ctrl-C.
The job counts the words of FILES, which may be folders, slowly enough to last
about two minutes. Without FILES it counts generated text, and never ends.

The folder holds input, output and wordcount.yaml. Started again on the same
--dir, the playground carries on where it was.`,
		Example: `  metad playground
  metad playground --dir play /usr/share/common-licenses/*
  metad playground --rate 0 books/`,
	}
	config := playground.Config{Sources: sources, Operators: operators, Out: pc.out}
	listenFlags(cmd, &config.Listen, &config.HTTP)
	cmd.Flags().StringVar(&config.Dir, "dir", "", "keep everything in this `DIR`; by default a temporary one, removed at exit")
	rate := cmd.Flags().Uint32("rate", 0, "each reader takes `N` lines a second; 0 is no limit (default: paced for play)")
	logger := pc.logFlags(cmd, slog.LevelError)

	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		config.Files, config.Insecure, config.Logger = files, pc.security.insecure, logger()
		if cmd.Flags().Changed("rate") {
			config.Rate = new(int(*rate))
		}
		config.NeedsAddr = func(addr string) bool {
			inherited := os.Getenv(variableOf("addr"))
			return addr != defaultAddr || inherited != "" && inherited != addr
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return unlessInterrupted(playground.Run(ctx, config))
	}
	const open = "A playground has no TLS and no tokens. For those, run 'metad serve' and 'metad compute'."
	return without(cmd, map[string]string{"addr": ownAddress, "tls-ca": open, "tls-cert": open, "tls-key": open, "token-file": open})
}
