package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/cmd/metad/internal/render"
)

const (
	defaultAddr = "127.0.0.1:5690"
	defaultHTTP = "127.0.0.1:5691"
)

// app is one run of the command line.
type app struct {
	out, diag *render.Printer // standard output and standard error

	addrs     []string
	output    string
	requestID string
	security  security

	fromEnv map[string]bool // the flags that a variable has set
	parsed  bool            // any error before this is bad usage
}

// Main runs the command line, and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{out: render.New(stdout), diag: render.New(stderr), fromEnv: map[string]bool{}}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletionCommand(root)
	checkHelpTopics(root)

	cmd, err := root.ExecuteC()
	if err == nil {
		err = errors.WithHint(errors.Wrap(a.out.Err(), "the command succeeded, but its output was lost"), "Check where standard output goes.")
	}
	return a.report(cmd, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "metad",
		Short: "The control plane of a stream processor",
		Long: `metad is the control plane of a stream processor. It decides which worker runs
which actor, changes that while data flows, and recovers from failures.

A command exits with 0 on success, 1 on a refusal or a failure, 2 on bad usage,
and 3 if it could not learn whether its change was made.`,
		Example: `  metad playground /usr/share/common-licenses/*
  metad job show wordcount
  metad reschedule 'wordcount/count:[w1:-2,w3:+2]'`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.prepare,
	}
	root.SetUsageTemplate(root.UsageTemplate() + "\nEach flag has a variable: --addr is METAD_ADDR.\n")
	flags := root.PersistentFlags()
	flags.StringSliceVar(&a.addrs, "addr", []string{defaultAddr}, "any of the cluster's daemons, as `HOST:PORT[,HOST:PORT...]`")
	flags.StringVarP(&a.output, "output", "o", "table", "the `format` of results: table or json")
	a.security.flags(flags)
	completeFlag(root, "output", cobra.FixedCompletions([]string{"table", "json"}, cobra.ShellCompDirectiveNoFileComp))

	addGroup(root, "Run:", a.serveCommand(), a.computeCommand(), a.playgroundCommand())
	addGroup(root, "Manage:", a.jobCommand(), a.workerCommand(), a.rescheduleCommand(), a.rebalanceCommand())
	addGroup(root, "Look:", a.statusCommand(), a.slotsCommand(), a.mappingCommand(), a.locateCommand(), a.eventsCommand())
	addGroup(root, "Keep:", a.backupCommand(), a.restoreCommand(), a.migrateCommand())
	root.AddCommand(a.versionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// checkHelpTopics makes help on something unknown bad usage, where cobra would succeed.
func checkHelpTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  metad help job scale"
	help.Args = func(_ *cobra.Command, topic []string) error {
		cmd, rest, err := root.Find(topic)
		if err == nil && len(rest) > 0 {
			return unknownCommand(cmd, rest[0])
		}
		return err
	}
}

func unknownCommand(parent *cobra.Command, name string) error {
	err := usagef("unknown command %q for %q", name, parent.CommandPath())
	if near := parent.SuggestionsFor(name); len(near) > 0 {
		return errors.WithHintf(err, "Did you mean %q?", near[0])
	}
	return err
}

// prepare runs before every command.
func (a *app) prepare(cmd *cobra.Command, _ []string) error {
	if err := a.applyEnv(cmd); err != nil {
		return err
	}
	if a.output != "table" && a.output != "json" {
		return errors.Newf("--output must be table or json, not %q", a.output)
	}
	if err := cmd.ValidateRequiredFlags(); err != nil {
		return err
	}
	a.parsed = true
	return nil
}

// parent makes cmd the parent of commands. On its own it is bad usage, where
// cobra would print help and succeed.
func parent(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(commands...)
	cmd.SuggestionsMinimumDistance = 2
	cmd.Args = cobra.ArbitraryArgs
	cmd.FParseErrWhitelist.UnknownFlags = true // a misspelt command is the fault, not its flags
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		if len(args) == 0 {
			return usagef("%s needs a command: %s", cmd.CommandPath(), strings.Join(names, ", "))
		}
		return unknownCommand(cmd, args[0])
	}
	return cmd
}

// operands checks a command's arguments against its usage line: each is needed,
// and the last may repeat if it ends in "...". A KEY may be any bytes.
func operands(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		switch {
		case len(args) < len(names):
			return usagef("%s needs %s", cmd.CommandPath(), strings.Join(names[len(args):], " and "))
		case len(args) > len(names) && !repeats:
			return usagef("%s does not expect the argument %q", cmd.CommandPath(), args[len(names)])
		}
		for i, arg := range args {
			if !utf8.ValidString(arg) && names[min(i, len(names)-1)] != "KEY" {
				return usagef("the argument %q is not UTF-8", arg)
			}
		}
		return nil
	}
}

// untilSignal returns a context that Ctrl-C or SIGTERM ends. A second signal
// kills the process, should shutting down hang.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
