package cli

import (
	"maps"
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// makesChanges is the annotation of a command that changes a cluster or a store.
const makesChanges = "makes changes"

func markAsChanging(cmd *cobra.Command) {
	if cmd.Annotations == nil {
		cmd.Annotations = map[string]string{}
	}
	cmd.Annotations[makesChanges] = "true"
}

// checkRepeats looks for a flag that takes one value and was given several, of which pflag keeps the
// last. If the flag says what to change, that is refused. Otherwise it is a warning, since a wrapper or
// a service's unit may well override a setting in that way.
func checkRepeats(cmd *cobra.Command, args []string, con *console) error {
	for _, name := range repeatedFlags(cmd, args) {
		if cmd.Annotations[makesChanges] != "" && cmd.LocalFlags().Lookup(name) != nil {
			return errors.WithHint(usagef("--%s takes one value, and is given several", name), "Give it once. For another value, run the command again.")
		}
		con.warnf("--%s takes one value, and is given several: the last one counts", name)
	}
	return nil
}

// repeatedFlags returns the flags, other than lists, to which args give different values.
func repeatedFlags(cmd *cobra.Command, args []string) (names []string) {
	last := map[string]string{}
	probe := pflag.NewFlagSet("", pflag.ContinueOnError)
	probe.AddFlagSet(cmd.Flags())
	// Cobra has parsed the same arguments, and reported any error.
	_ = probe.ParseAll(args, func(f *pflag.Flag, value string) error {
		_, isList := f.Value.(pflag.SliceValue)
		if before, given := last[f.Name]; given && before != value && !isList && !slices.Contains(names, f.Name) {
			names = append(names, f.Name)
		}
		last[f.Name] = value
		return nil
	})
	return names
}

// without takes inherited flags away from cmd, each with a hint. To ignore one
// in silence could leave a daemon less safe than its operator thinks.
func without(cmd *cobra.Command, hints map[string]string) *cobra.Command {
	flags := slices.Sorted(maps.Keys(hints))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		for _, flag := range flags {
			if typed(cmd, flag) {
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
