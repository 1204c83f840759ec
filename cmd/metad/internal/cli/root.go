package cli

import (
	"io"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/metad/metad/cmd/metad/internal/render"
	"github.com/metad/metad/compute/engine"
)

const (
	defaultAddr = "127.0.0.1:5690"
	defaultHTTP = "127.0.0.1:5691"
)

// app is one run of the command line. It owns the global flags, checks the command line before any
// command runs, and reports how the command ended.
type app struct {
	console  *console
	security *security
	daemon   *remote

	args   []string // the command line
	parsed bool     // any error before this is bad usage
}

func newApp(args []string, stdout, stderr io.Writer) *app {
	con, sec := &console{out: render.New(stdout), diag: render.New(stderr)}, &security{}
	return &app{console: con, security: sec, daemon: &remote{security: sec, progress: con.diag}, args: args}
}

// Main runs the command line, and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	abortOnCrash()
	hushGRPC()
	a := newApp(args, stdout, stderr)
	root := a.rootCommand()
	a.addCommands(root)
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
		err = errors.WithHint(errors.Wrap(a.console.out.Err(), "the command succeeded, but its output was lost"), "Check where standard output goes.")
	}
	return a.report(cmd, err)
}

// rootCommand has the global flags, and no commands yet.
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
	a.console.flags(root)
	a.daemon.flags(root.PersistentFlags())
	a.security.flags(root.PersistentFlags())
	return root
}

func (a *app) addCommands(root *cobra.Command) {
	var (
		process    = processCommands{a.console, a.daemon, a.security}
		jobs       = jobCommands{a.console, a.daemon}
		workers    = workerCommands{a.console, a.daemon}
		layout     = layoutCommands{a.console, a.daemon}
		cluster    = clusterCommands{a.console, a.daemon}
		savepoints = savepointCommands{a.console, a.daemon}
		offline    = offlineCommands{a.console, a.security}
	)
	addGroup(root, "Run:", process.serve(), process.compute(engine.Config{}), process.playground())
	addGroup(root, "Manage:", jobs.command(), workers.command(), layout.reschedule(), layout.rebalance(), layout.move())
	addGroup(root, "Look:", cluster.status(), cluster.top(), cluster.slots(), cluster.mapping(), cluster.locate(), cluster.events())
	addGroup(root, "Keep:", savepoints.command(), cluster.backup(), offline.restore(), offline.migrate())
	parent(root, versionCommand(a.console))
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
	if err := applyEnv(cmd); err != nil {
		return err
	}
	if err := a.console.checkFormat(); err != nil {
		return err
	}
	if err := checkFlags(cmd); err != nil {
		return err
	}
	if err := checkRepeats(cmd, a.args, a.console); err != nil {
		return err
	}
	if err := checkVariables(cmd, a.console); err != nil {
		return err
	}
	a.parsed = true
	return nil
}
