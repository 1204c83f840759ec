package cli

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metad/metad/internal/spelling"
)

// parent makes cmd the parent of commands. On its own it is bad usage, where
// cobra would print help and succeed.
func parent(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(commands...)
	cmd.Args = cobra.ArbitraryArgs
	cmd.InitDefaultHelpFlag() // or else the command after a --help is taken for its value
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return usagef("%s needs a command: %s", cmd.CommandPath(), strings.Join(commandsOf(cmd), ", "))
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
			return misused(cmd, "needs %s", strings.Join(names[len(args):], " and "))
		case len(args) > len(names) && !repeats:
			return unexpected(cmd, args[len(names)])
		}
		for i, arg := range args {
			if !utf8.ValidString(arg) && names[min(i, len(names)-1)] != "KEY" {
				return usagef("the argument %q is not UTF-8", arg)
			}
		}
		return nil
	}
}

func unexpected(cmd *cobra.Command, arg string) error {
	err := misused(cmd, "does not expect the argument %q", arg)
	if arg == "true" || arg == "false" {
		return errors.WithHintf(err, "Join a switch and its value by =, as in --SWITCH=%s.", arg)
	}
	return err
}

// misused is bad usage that the command's usage line sets right, if that has more than its name.
func misused(cmd *cobra.Command, format string, args ...any) error {
	err := usagef(cmd.CommandPath()+" "+format, args...)
	if cmd.Use == cmd.Name() {
		return err
	}
	return errors.WithHintf(err, "Usage: %s %s", cmd.Parent().CommandPath(), cmd.Use)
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

// execute runs the command line. An unknown command is the fault whatever flags come with it, even
// --help or --version, which cobra would answer for its parent.
func execute(root *cobra.Command, args []string) (*cobra.Command, error) {
	root.InitDefaultVersionFlag()
	if cmd, rest, err := root.Find(args); err == nil && cmd.HasSubCommands() && !isCompletionRequest(args) {
		probe := pflag.NewFlagSet("", pflag.ContinueOnError)
		probe.AddFlagSet(cmd.Flags())
		probe.AddFlagSet(cmd.InheritedFlags())
		probe.ParseErrorsAllowlist.UnknownFlags = true
		if probe.ParseAll(rest, func(*pflag.Flag, string) error { return nil }) == nil && probe.NArg() > 0 {
			return cmd, unknownCommand(cmd, probe.Arg(0))
		}
	}
	root.SetArgs(args)
	return root.ExecuteC()
}

// isCompletionRequest knows the hidden commands that cobra adds only as it runs.
func isCompletionRequest(args []string) bool {
	return args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd
}

func commandsOf(parent *cobra.Command) (names []string) {
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			names = append(names, cmd.Name())
		}
	}
	return names
}

func unknownCommand(parent *cobra.Command, name string) error {
	return didYouMean(usagef("unknown command %q for %q", name, parent.CommandPath()), name, commandsOf(parent))
}

func didYouMean(err error, wrong string, known []string) error {
	if nearest, found := spelling.Nearest(wrong, known); found {
		return errors.WithHintf(err, "Did you mean %q?", nearest)
	}
	return err
}

// explainFlag rewords what pflag says of a flag that it cannot take.
func explainFlag(cmd *cobra.Command, err error) error {
	var (
		unknown *pflag.NotExistError
		invalid *pflag.InvalidValueError
	)
	switch {
	case errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() == "":
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		return didYouMean(err, unknown.GetSpecifiedName(), known)
	case errors.As(err, &invalid):
		return usagef("--%s cannot be %q: %s", invalid.GetFlag().Name, invalid.GetValue(), whyInvalid(invalid))
	default:
		return err
	}
}

func whyInvalid(invalid *pflag.InvalidValueError) string {
	switch {
	case invalid.GetFlag().Value.Type() == "bool":
		return "it must be true or false"
	case errors.Is(invalid, strconv.ErrRange):
		return "it is too large"
	case errors.Is(invalid, strconv.ErrSyntax):
		return "it must be plain digits"
	default:
		return invalid.Unwrap().Error()
	}
}

// checkFlags refuses a command line that lacks a flag, or leaves one empty. That is most often a script's
// unset variable, and the default would do harm: no tokens, an embedded store, the whole job.
func checkFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		list, isList := f.Value.(pflag.SliceValue)
		placeholder, _ := pflag.UnquoteUsage(f)
		switch {
		case err != nil:
		case !f.Changed && f.Annotations[cobra.BashCompOneRequiredFlag] != nil:
			err = misused(cmd, "needs --%s", f.Name)
		case f.Changed && (f.Value.String() == "" || isList && (len(list.GetSlice()) == 0 || slices.Contains(list.GetSlice(), ""))):
			err = errors.WithHint(usagef("--%s is empty", f.Name), "Give it a value, or leave it out.")
		case !utf8.ValidString(f.Value.String()) && placeholder != "FILE" && placeholder != "DIR":
			err = usagef("--%s is not UTF-8", f.Name)
		}
	})
	return err
}
