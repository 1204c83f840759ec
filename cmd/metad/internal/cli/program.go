package cli

import (
	"io"
	"maps"
	"strings"

	"github.com/metad/metad/compute/engine"
)

// NodeMain is Main for a program of a user's, whose whole command line is that of metad compute.
func NodeMain(program string, own engine.Config, args []string, stdout, stderr io.Writer) int {
	abortOnCrash()
	hushGRPC()
	a := newApp(args, stdout, stderr)
	root := a.rootCommand()
	cmd := processCommands{a.console, a.daemon, a.security}.compute(own)
	cmd.Use = strings.ReplaceAll(program, " ", "_")
	cmd.Long = strings.Replace(cmd.Long, "of the reference engine", "for metad", 1)
	cmd.Example = strings.ReplaceAll(cmd.Example, "metad compute", cmd.Use)
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.SilenceErrors, cmd.SilenceUsage, cmd.PersistentPreRunE = true, true, root.PersistentPreRunE
	cmd.Flags().AddFlagSet(root.PersistentFlags())
	cmd.SetFlagErrorFunc(root.FlagErrorFunc())
	cmd.SetUsageTemplate(root.UsageTemplate())
	cmd.SetOut(stdout)
	cmd.SetErr(stderr)
	cmd.SetArgs(append([]string{}, args...)) // Cobra takes nil to mean os.Args.
	return a.report(cmd.ExecuteC())
}

// NodeConfig returns the config of a node that has this binary's operators and sources, and a user's.
func NodeConfig(own engine.Config) engine.Config {
	return engine.Config{Operators: merged(operators, own.Operators), Sources: merged(sources, own.Sources), Tap: own.Tap}
}

func merged[T any](ours, theirs map[string]T) map[string]T {
	all := map[string]T{}
	maps.Copy(all, ours)
	maps.Copy(all, theirs)
	return all
}
