package catalog

import (
	"cmp"
	"time"

	"github.com/metad/metad/vnode"
)

// Balance says what a job's actors should have equal shares of.
type Balance int

// The kinds of balance.
const (
	// BalanceCount gives the actors of a fragment equal numbers of vnodes.
	BalanceCount Balance = iota
	// BalanceLoad gives them equal load, as the workers measure it.
	BalanceLoad
)

// Autoscale bounds and tunes the groups of a job that have the policy [ByLoad]. The zero value
// stands for the defaults; any other has all its fields filled in.
type Autoscale struct {
	// Min and Max bound a group's actors. A Max of zero is the cluster's slots.
	Min, Max int
	// Target is the share of its time that an actor should be busy.
	Target float64
	// DownAfter is how long a group must have wanted fewer actors before it shrinks.
	DownAfter time.Duration
}

// The bounds of an Autoscale's fields.
const (
	minTarget    = 0.05
	maxDownAfter = 24 * time.Hour
)

// OrDefault returns the settings that are in force.
func (a Autoscale) OrDefault() Autoscale {
	return cmp.Or(a, Autoscale{Min: 1, Target: 0.9, DownAfter: 5 * time.Minute})
}

func (a Autoscale) validate(vnodes int) error {
	a = a.OrDefault()
	switch {
	case a.Max != 0 && a.Max < a.Min:
		return Refuse(ErrInvalid, "raise max, or lower min", "autoscale.max %d is below autoscale.min %d", a.Max, a.Min)
	case !(a.Target >= minTarget && a.Target <= 1): // which NaN fails too
		return Refuse(ErrInvalid, "give the share of its time that an actor should be busy, such as 0.9",
			"autoscale.target %v is not from %v to 1", a.Target, minTarget)
	case a.DownAfter < 0 || a.DownAfter > maxDownAfter:
		return Refuse(ErrInvalid, "give a duration such as 5m", "autoscale.down_after %s is not from 0s to %s", a.DownAfter, maxDownAfter)
	}
	return cmp.Or(checkRange("autoscale.min", a.Min, 1, vnodes), checkRange("autoscale.max", a.Max, 0, vnode.MaxCount))
}
