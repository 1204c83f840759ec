package cli

import (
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
func (a *app) checkRepeats(cmd *cobra.Command) error {
	for _, name := range repeatedFlags(cmd, a.args) {
		if cmd.Annotations[makesChanges] != "" && cmd.LocalFlags().Lookup(name) != nil {
			return errors.WithHint(usagef("--%s takes one value, and is given several", name), "Give it once. For another value, run the command again.")
		}
		a.diag.Linef("warning: --%s takes one value, and is given several: the last one counts", name)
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

// warnOfIdleFlag says why a flag that was given does nothing.
func (a *app) warnOfIdleFlag(name, why string) {
	a.diag.Linef("warning: --%s has no effect: %s", name, why)
}
