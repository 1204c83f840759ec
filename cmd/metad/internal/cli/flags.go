package cli

import (
	"net"
	"strconv"
	"strings"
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

// periodFlag is durationFlag for a field of a Config, which has a least value above 0.
func periodFlag(cmd *cobra.Command, to *time.Duration, name string, initial, least time.Duration, usage string) {
	*to = initial
	cmd.Flags().Var(period{(*duration)(to), least}, name, usage)
}

// addressFlag defines a flag for a HOST:PORT.
func addressFlag(cmd *cobra.Command, to *string, name, initial, usage string) {
	*to = initial
	cmd.Flags().Var((*address)(to), name, usage)
}

// advertiseFlag defines --advertise, an address that others must be able to dial.
func advertiseFlag(cmd *cobra.Command, to *string, usage string) {
	cmd.Flags().Var(dialable{(*address)(to)}, "advertise", usage)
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

type period struct {
	*duration
	least time.Duration
}

func (p period) Set(text string) error {
	if err := p.duration.Set(text); err != nil || time.Duration(*p.duration) >= p.least {
		return err
	}
	return errors.Newf("it must be at least %v", p.least)
}

type address string

func (a *address) Type() string { return "string" }

func (a *address) String() string { return string(*a) }

func (a *address) Set(text string) error {
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.Contains(text, "/") {
		return errors.New("it must be HOST:PORT, with a port up to 65535")
	}
	*a = address(text)
	return nil
}

type dialable struct{ *address }

func (d dialable) Set(text string) error {
	if _, port, _ := net.SplitHostPort(text); port != "" && strings.Trim(port, "0") == "" {
		return errors.New("no one can dial port 0")
	}
	return d.address.Set(text)
}
