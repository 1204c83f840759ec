package cli

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metad/metad/internal/spelling"
)

// fromVariable is the annotation of a flag that its variable has set.
const fromVariable = "from variable"

func variableOf(flag string) string {
	return "METAD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyEnv sets each flag that the command line left out from its variable. An
// empty variable counts as unset.
func applyEnv(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value := os.Getenv(variableOf(f.Name))
		// METAD_VERSION is likelier to come from an install script than to mean --version.
		if value == "" || f.Changed || f.Name == "help" || f.Name == "version" || err != nil {
			return
		}
		_ = cmd.Flags().SetAnnotation(f.Name, fromVariable, []string{"true"}) // it fails only for an unknown flag
		if cause := cmd.Flags().Set(f.Name, value); cause != nil {
			err = errors.Wrapf(explainFlag(cmd, cause), "%s", variableOf(f.Name))
		}
	})
	return err
}

// serviceLink matches the variables that Kubernetes gives a pod for each Service, one of which may be named metad.
var serviceLink = regexp.MustCompile(`_(SERVICE_(HOST|PORT)|PORT)(_|$)`)

// checkVariables warns of each METAD_ variable that no command reads. One that seems meant to ask for
// a dry run is refused, if the command would make a change.
func checkVariables(cmd *cobra.Command, con *console) error {
	const prefix = "METAD_"
	var known []string
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(entry, "=")
		rest, ours := strings.CutPrefix(name, prefix)
		if !ours || value == "" || serviceLink.MatchString(name) {
			continue
		}
		if known == nil {
			known = appendFlagNames([]string{"token", "etcd-password", "version"}, cmd.Root())
		}
		if slices.ContainsFunc(known, func(flag string) bool { return variableOf(flag) == name }) {
			continue
		}
		switch nearest, found := spelling.Nearest(rest, known); {
		case nearest == "dry-run" && cmd.Annotations[makesChanges] != "":
			return errors.WithHintf(usagef("%s is set, and means nothing", name), "Did you mean %s?", variableOf(nearest))
		case found:
			con.warnf("%s is set, and means nothing: did you mean %s?", name, variableOf(nearest))
		default:
			con.warnf("%s is set, and means nothing", name)
		}
	}
	return nil
}

// appendFlagNames appends those of a command and of all below it.
func appendFlagNames(names []string, cmd *cobra.Command) []string {
	add := func(f *pflag.Flag) { names = append(names, f.Name) }
	cmd.Flags().VisitAll(add)
	cmd.PersistentFlags().VisitAll(add)
	for _, sub := range cmd.Commands() {
		names = appendFlagNames(names, sub)
	}
	return names
}

// checkDryRun keeps a command that has no dry run from making a real one while the variable asks for none.
func checkDryRun(cmd *cobra.Command) error {
	variable := variableOf("dry-run")
	if asked, _ := strconv.ParseBool(os.Getenv(variable)); asked && cmd.Flag("dry-run") == nil {
		return errors.WithHintf(usagef("%s is set, and %s has no dry run", variable, cmd.CommandPath()), "Unset %s to make the change.", variable)
	}
	return nil
}

// typed reports whether a flag was on the command line itself.
func typed(cmd *cobra.Command, flag string) bool {
	return cmd.Flags().Changed(flag) && cmd.Flags().Lookup(flag).Annotations[fromVariable] == nil
}

// require makes a flag, or its variable, a must.
func require(cmd *cobra.Command, flag string) {
	if err := cmd.MarkFlagRequired(flag); err != nil {
		panic(err) // the flag is not defined
	}
}
