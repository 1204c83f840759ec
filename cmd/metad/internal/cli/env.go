package cli

import (
	"os"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func variableOf(flag string) string {
	return "METAD_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyEnv sets each flag that the command line left out from its variable. An
// empty variable counts as unset.
func (a *app) applyEnv(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		value := os.Getenv(variableOf(f.Name))
		// METAD_VERSION is likelier to come from an install script than to mean --version.
		if value == "" || f.Changed || f.Name == "help" || f.Name == "version" || err != nil {
			return
		}
		a.fromEnv[f.Name] = true
		if cause := cmd.Flags().Set(f.Name, value); cause != nil {
			err = errors.Wrapf(explainFlag(cmd, cause), "%s", variableOf(f.Name))
		}
	})
	return err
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
func (a *app) typed(cmd *cobra.Command, flag string) bool {
	return cmd.Flags().Changed(flag) && !a.fromEnv[flag]
}

// require makes a flag, or its variable, a must.
func require(cmd *cobra.Command, flag string) {
	if err := cmd.MarkFlagRequired(flag); err != nil {
		panic(err) // the flag is not defined
	}
}
