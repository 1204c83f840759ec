package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/vnode"
)

// Validate checks what a compute node says of itself when it registers.
func (w *Worker) Validate() error {
	if w.Nonce == 0 {
		return Refuse(ErrInvalid, "draw a random number when the process starts", "nonce is zero")
	}
	return cmp.Or(
		checkName("name", w.Name),
		checkText("address", w.Address, MaxAddressLength),
		checkRange("parallelism", w.Parallelism, 1, vnode.MaxCount),
		checkRange("max_actors", w.MaxActors, 0, math.MaxInt32),
		w.Labels.validate("labels"),
	)
}

// validate checks each field of the spec alone. What passes is bounded, and its names safe to print.
func (s Spec) validate() error {
	if err := cmp.Or(checkName("name", s.Name), s.Settings.validate()); err != nil {
		return err
	}
	switch {
	case len(s.Fragments) == 0:
		return Refuse(ErrInvalid, "list at least one under fragments", "job %s has no fragments", s.Name)
	case len(s.Fragments) > MaxFragments:
		return Refuse(ErrInvalid, "cut it into jobs that read each other",
			"job %s has %d fragments, and the limit is %d", s.Name, len(s.Fragments), MaxFragments)
	case len(s.Edges) > MaxEdges:
		return Refuse(ErrInvalid, "cut it into jobs that read each other",
			"job %s has %d edges, and the limit is %d", s.Name, len(s.Edges), MaxEdges)
	}
	return s.validateFragments()
}

func (s Spec) validateFragments() error {
	named, configs := map[string]bool{}, 0
	for i, f := range s.Fragments {
		if err := checkName(fmt.Sprintf("fragments[%d].name", i), f.Name); err != nil {
			return err
		}
		if named[f.Name] {
			return Refuse(ErrInvalid, "give each fragment a name of its own", "fragments[%d].name: %s is given twice", i, f.Name)
		}
		if err := f.validate(s.VNodes); err != nil {
			return errors.Wrapf(err, "fragment %s", f.Name)
		}
		named[f.Name] = true
		configs += len(f.Config)
	}
	if configs > MaxJobConfigSize {
		return Refuse(ErrInvalid, configHint,
			"the configs of job %s have %d bytes together, and the limit is %d", s.Name, configs, MaxJobConfigSize)
	}
	return nil
}

const configHint = "keep large data in the engine's storage, and put its path in the config"

func (f FragmentSpec) validate(vnodes int) error {
	switch {
	case len(f.Config) > MaxConfigSize:
		return Refuse(ErrInvalid, configHint, "config has %d bytes, and the limit is %d", len(f.Config), MaxConfigSize)
	case f.Distribution < Inferred || f.Distribution > Single:
		return Refuse(ErrInvalid, "give hash or single", "distribution %d is unknown", f.Distribution)
	}
	return cmp.Or(checkText("operator", f.Operator, MaxOperatorLength), f.Policy.validate(vnodes))
}

func (s Settings) validate() error {
	if s.CheckpointInterval != 0 && s.CheckpointInterval < MinCheckpointInterval {
		return Refuse(ErrInvalid, "give a longer one, or leave it out for the daemon's",
			"checkpoint_interval %s is below %s", s.CheckpointInterval, MinCheckpointInterval)
	}
	return cmp.Or(
		checkRange("vnodes", s.VNodes, 1, vnode.MaxCount),
		s.Policy.validate(s.VNodes),
		s.Placement.validate("placement"),
		checkRange("balance", int(s.Balance), int(BalanceCount), int(BalanceLoad)),
		s.Autoscale.validate(s.VNodes),
		checkRange("max_concurrent", s.MaxConcurrent, 0, MaxFragments),
		checkRange("split_batch", s.SplitBatch, 1, MaxSplitBatch),
	)
}

func (p Policy) validate(vnodes int) error {
	switch {
	case p == Custom || p < ByLoad:
		return Refuse(ErrInvalid, "give a number of actors, adaptive or load", "parallelism %s cannot be asked for", p)
	case int(p) > vnodes:
		return Refuse(ErrInvalid, "each actor needs a vnode: lower the parallelism, or create the job with more vnodes",
			"parallelism %s is above the vnode count, %d", p, vnodes)
	}
	return nil
}

func (l Labels) validate(field string) error {
	if len(l) > MaxLabels {
		return Refuse(ErrInvalid, "keep those that placement needs", "%s has %d entries, and the limit is %d", field, len(l), MaxLabels)
	}
	for _, key := range slices.Sorted(maps.Keys(l)) {
		if err := checkText("a key of "+field, key, MaxLabelLength); err != nil {
			return err
		}
		if key == "" || strings.ContainsAny(key, "=, ") {
			return Refuse(ErrInvalid, "a label's key is not empty, and has no space, = or comma", "%s has the key %q", field, key)
		}
		if err := checkText(field+"."+key, l[key], MaxLabelLength); err != nil {
			return err
		}
	}
	return nil
}

func checkName(field, name string) error {
	const hint = "a name is ASCII letters, digits, -, _ and ., and neither all digits nor all dots"
	if name == "" {
		return Refuse(ErrInvalid, hint, "%s is missing", field)
	}
	if err := checkLength(field, name, MaxNameLength); err != nil {
		return err
	}
	// Digits alone would read as an id, and dots alone as a step in a path or a URL.
	if strings.ContainsFunc(name, unfitForName) || strings.Trim(name, "0123456789") == "" || strings.Trim(name, ".") == "" {
		return Refuse(ErrInvalid, hint, "%s %q is not a valid name", field, name)
	}
	return nil
}

func unfitForName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
}

func checkText(field, text string, limit int) error {
	if err := checkLength(field, text, limit); err != nil {
		return err
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return Refuse(ErrInvalid, "use UTF-8 text with no control characters", "%s is not printable: %.80q", field, text)
	}
	return nil
}

func checkLength(field, text string, limit int) error {
	if len(text) > limit {
		return Refuse(ErrInvalid, "shorten it", "%s has %d bytes, and the limit is %d", field, len(text), limit)
	}
	return nil
}

func checkRange(field string, n, least, most int) error {
	if n < least || n > most {
		return Refuse(ErrInvalid, fmt.Sprintf("give a number from %d to %d", least, most), "%s %d is out of range", field, n)
	}
	return nil
}
