package cli

import (
	"io"
	"log/slog"
	"maps"
	"os"
	"runtime/debug"
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/grpclog"
)

// logFlags gives a command that runs for long its --log-level, and returns what
// makes its logger. Logs go to standard error, as JSON under -o json.
func (a *app) logFlags(cmd *cobra.Command, level slog.Level) func() *slog.Logger {
	cmd.Flags().TextVar(&level, "log-level", level, "the least `level` that is logged: debug, info, warn or error")
	completeFlag(cmd, "log-level", cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, cobra.ShellCompDirectiveNoFileComp))
	return func() *slog.Logger {
		options := &slog.HandlerOptions{Level: level}
		if a.wantsJSON() {
			return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
		}
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
	}
}

// abortOnCrash makes a panic, or a lack of memory, end the process by SIGABRT. Go would exit with 2,
// which here means bad usage, and a supervisor does not restart after that.
func abortOnCrash() { debug.SetTraceback("crash") }

// hushGRPC keeps gRPC's own lines out of standard error, unless its variable asks for them. They are
// in a format of their own, and tell of such things as a browser that has left a page.
func hushGRPC() {
	if os.Getenv("GRPC_GO_LOG_SEVERITY_LEVEL") == "" {
		grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	}
}

const ownAddress = "Its own address is --listen."

// without takes inherited flags away from cmd, each with a hint. To ignore one
// in silence could leave a daemon less safe than its operator thinks.
func (a *app) without(cmd *cobra.Command, hints map[string]string) *cobra.Command {
	flags := slices.Sorted(maps.Keys(hints))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, flag := range flags {
			if a.typed(cmd, flag) {
				return errors.WithHint(usagef("%s does not take --%s", cmd.CommandPath(), flag), hints[flag])
			}
		}
		return nil
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		for _, flag := range flags {
			cmd.Flag(flag).Hidden = true
		}
		cmd.Root().HelpFunc()(cmd, args)
	})
	return cmd
}
