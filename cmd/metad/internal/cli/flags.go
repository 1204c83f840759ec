package cli

import (
	"time"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
)

func dryRunFlag(cmd *cobra.Command, to *bool) {
	cmd.Flags().BoolVar(to, "dry-run", false, "print what would be done, and change nothing")
}

// durationFlag defines a flag for a duration that is not negative.
func durationFlag(cmd *cobra.Command, to *time.Duration, name string, initial time.Duration, usage string) {
	*to = initial
	cmd.Flags().Var((*duration)(to), name, usage)
}

type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return "0" // which pflag knows not to print as a default
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	v, err := time.ParseDuration(text)
	if err != nil || v < 0 {
		return errors.New("it must be a duration such as 500ms, 10s or 5m")
	}
	*d = duration(v)
	return nil
}
