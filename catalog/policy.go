package catalog

import (
	"strconv"
	"strings"

	"github.com/metad/metad/vnode"
)

// Policy decides how many actors a group has. A positive Policy is that fixed number.
type Policy int

const (
	// Unset leaves the choice to the job.
	Unset Policy = 0
	// Adaptive takes every schedulable slot, up to the vnode count.
	Adaptive Policy = -1
	// Custom keeps what a reschedule by deltas left.
	Custom Policy = -2
	// ByLoad takes as many actors as the load needs, within the job's [Autoscale].
	ByLoad Policy = -3
)

// ParsePolicy reads "adaptive", "load" or a number. The empty text is Unset.
func ParsePolicy(text string) (Policy, error) {
	switch text = strings.TrimSpace(text); strings.ToLower(text) {
	case "":
		return Unset, nil
	case "adaptive":
		return Adaptive, nil
	case "load":
		return ByLoad, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > vnode.MaxCount {
		return Unset, Refuse(ErrInvalid, "give a number of actors, adaptive or load",
			"parallelism %.40q is neither adaptive nor a number from 1 to %d", text, vnode.MaxCount)
	}
	return Policy(n), nil
}

func (p Policy) String() string {
	switch p {
	case Unset:
		return ""
	case Adaptive:
		return "adaptive"
	case Custom:
		return "custom"
	case ByLoad:
		return "load"
	default:
		return strconv.Itoa(int(p))
	}
}
