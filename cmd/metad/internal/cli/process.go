package cli

import (
	"log/slog"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
)

// logFlags gives a command that runs for long its --log-level, and returns what
// makes its logger. Logs go to standard error, as JSON under -o json.
func (a *app) logFlags(cmd *cobra.Command, level slog.Level) func() *slog.Logger {
	cmd.Flags().TextVar(&level, "log-level", level, "the least `level` that is logged: debug, info, warn or error")
	return func() *slog.Logger {
		options := &slog.HandlerOptions{Level: level}
		if a.wantsJSON() {
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
		}
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	}
}

// listens marks cmd as one that is a daemon. Every command inherits --addr,
// which here could only be a mistake for --listen.
func (a *app) listens(cmd *cobra.Command) *cobra.Command {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if a.typed(cmd, "addr") {
			return errors.WithHint(usagef("%s does not take --addr", cmd.CommandPath()), "Its own address is --listen.")
		}
		return nil
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.Flag("addr").Hidden = true
		cmd.Root().HelpFunc()(cmd, args)
	})
	return cmd
}
