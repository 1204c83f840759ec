package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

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

	args    []string        // the command line
	fromEnv map[string]bool // the flags that a variable has set
	parsed  bool            // any error before this is bad usage
}

// Main runs the command line, and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	abortOnCrash()
	hushGRPC()
	a := &app{out: render.New(stdout), diag: render.New(stderr), args: args, fromEnv: map[string]bool{}}
	root := a.rootCommand()
	if len(args) == 0 {
		args = []string{"--help"}
	}
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletionCommand(root)
	checkHelpTopics(root)
	completePaths(root)

	cmd, err := execute(root, args)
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
	root.SetFlagErrorFunc(explainFlag)
	root.SetVersionTemplate(versionLine() + "\n")
	root.SetUsageTemplate(root.UsageTemplate() + "\nEach flag has a variable: --addr is METAD_ADDR.\n")
	flags := root.PersistentFlags()
	flags.StringSliceVar(&a.addrs, "addr", []string{defaultAddr}, "any of the cluster's daemons, as `HOST:PORT[,HOST:PORT...]`")
	flags.StringVarP(&a.output, "output", "o", "table", "the `format` of results: table or json")
	a.security.flags(flags)
	completeFlag(root, "output", cobra.FixedCompletions([]string{"table", "json"}, cobra.ShellCompDirectiveNoFileComp))

	addGroup(root, "Run:", a.serveCommand(), a.computeCommand(), a.playgroundCommand())
	addGroup(root, "Manage:", a.jobCommand(), a.workerCommand(), a.rescheduleCommand(), a.rebalanceCommand(), a.moveCommand())
	addGroup(root, "Look:", a.statusCommand(), a.topCommand(), a.slotsCommand(), a.mappingCommand(), a.locateCommand(), a.eventsCommand())
	addGroup(root, "Keep:", a.savepointCommand(), a.backupCommand(), a.restoreCommand(), a.migrateCommand())
	return parent(root, a.versionCommand())
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// prepare runs before every command.
func (a *app) prepare(cmd *cobra.Command, _ []string) error {
	if err := a.applyEnv(cmd); err != nil {
		return err
	}
	if a.output != "table" && a.output != "json" {
		return errors.Newf("--output must be table or json, not %q", a.output)
	}
	if err := checkFlags(cmd); err != nil {
		return err
	}
	if err := a.checkRepeats(cmd); err != nil {
		return err
	}
	if err := a.checkVariables(cmd); err != nil {
		return err
	}
	a.parsed = true
	return nil
}

// untilSignal returns a context that Ctrl-C or SIGTERM ends. A second signal
// kills the process, should shutting down hang.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
