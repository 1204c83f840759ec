package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/metad/metad/meta"
)

// offlineCommands work on a store directly, with no daemon.
type offlineCommands struct {
	*console
	security *security
}

// onStore gives cmd the flags that name a store, and makes do its body.
func (oc offlineCommands) onStore(cmd *cobra.Command, do func(context.Context, *cobra.Command, meta.Config) error) *cobra.Command {
	markAsChanging(cmd)
	var config meta.Config
	store := addStoreFlags(cmd, &config, "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkDryRun(cmd); err != nil {
			return err
		}
		if err := store.complete(oc.security, oc.console); err != nil {
			return err
		}
		if config.DataDir == "" && len(config.Etcd) == 0 {
			return usagef("%s works on a store, not through a daemon: give --data-dir or --etcd", cmd.CommandPath())
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return do(ctx, cmd, config)
	}
	const direct = "It calls no daemon. The flags for its store are --data-dir, and those that begin with --etcd."
	return without(cmd, map[string]string{"addr": direct, "tls-ca": direct, "tls-cert": direct, "tls-key": direct, "token-file": direct})
}
