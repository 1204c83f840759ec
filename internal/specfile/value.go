package specfile

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/metad/metad/internal/spelling"
)

// A reader takes in one value. The name is what errors call that value.
type reader func(name string, n *yaml.Node) error

// fields maps the fields of an object to their readers.
type fields map[string]reader

// read takes in an object. A field that is null counts as left out.
func (f fields) read(name string, n *yaml.Node) error {
	return eachEntry(name, n, func(key, value *yaml.Node) error {
		read, ok := f[key.Value]
		if !ok {
			return errorAt(key.Line, suggest(key.Value, slices.Sorted(maps.Keys(f))), "%s has no field %s", name, quote(key.Value))
		}
		if isNull(value) {
			return nil
		}
		return read(key.Value, value)
	})
}

// eachEntry visits a mapping's own entries, and then those that it merges with <<.
func eachEntry(name string, n *yaml.Node, visit func(key, value *yaml.Node) error) error {
	visited := map[string]bool{}
	for queue := []*yaml.Node{n}; len(queue) > 0; {
		mapping := queue[0]
		if mapping.Kind != yaml.MappingNode {
			return wrongValue(name, mapping, "a mapping", "Write it as name: value, with a space after each colon.")
		}
		var merged []*yaml.Node
		lines := map[string]int{}
		for entry := range slices.Chunk(mapping.Content, 2) {
			key, value := entry[0], entry[1]
			var err error
			switch {
			case key.Kind != yaml.ScalarNode:
				err = wrongValue("a key of "+name, key, "text", "Check for doubled brackets.")
			case lines[key.Value] != 0:
				err = errorAt(key.Line, "Keep one of the two. Between two documents, put a line with ---.",
					"%s has %s twice, first at line %d", name, quote(key.Value), lines[key.Value])
			case key.ShortTag() == "!!merge":
				merged = oneOrMany(value)
			case !visited[key.Value] && isBlank(value):
				err = errorAt(key.Line, "Give it one, with a space after the colon, or leave it out.", "in %s, %s has no value", name, quote(key.Value))
			case !visited[key.Value]:
				visited[key.Value] = true
				err = visit(key, value)
			}
			if err != nil {
				return err
			}
			lines[key.Value] = key.Line
		}
		queue = append(merged[:len(merged):len(merged)], queue[1:]...)
	}
	return nil
}

func oneOrMany(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

func list[T any](to *[]T, item func(*yaml.Node) (T, error)) reader {
	return func(name string, n *yaml.Node) error {
		if n.Kind != yaml.SequenceNode {
			return wrongValue(name, n, "a list", `Start each item with "- ".`)
		}
		for _, child := range n.Content {
			if isBlank(child) {
				return errorAt(child.Line, "Fill it in, or delete its dash.", "in %s, an item is empty", name)
			}
			v, err := item(child)
			if err != nil {
				return err
			}
			*to = append(*to, v)
		}
		return nil
	}
}

func text(to *string) reader {
	return func(name string, n *yaml.Node) error {
		if n.Kind != yaml.ScalarNode {
			return wrongValue(name, n, "text", "Give one value, in quotes if it has brackets or a colon.")
		}
		if n.Value == "" {
			return errorAt(n.Line, "Give it a value, or leave it out.", "%s is empty", name)
		}
		*to = n.Value
		return nil
	}
}

func boolean(to *bool) reader {
	return func(name string, n *yaml.Node) error {
		switch spelling.Fold(n.Value) {
		case "true", "yes", "on":
			*to = true
		case "false", "no", "off":
			*to = false
		default:
			return wrongValue(name, n, "true or false", "Write true or false.")
		}
		return nil
	}
}

// integer reads a decimal from least to most. Programs that know only floats write 4 as 4.0.
func integer(name string, n *yaml.Node, least, most int64) (int64, error) {
	digits := strings.ReplaceAll(strings.TrimSuffix(strings.TrimSpace(n.Value), ".0"), "_", "")
	v, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || v < least || v > most {
		return 0, wrongValue(name, n, "a whole number", fmt.Sprintf("Write plain digits, from %d to %d.", least, most))
	}
	return v, nil
}

func count(to **uint32) reader {
	return func(name string, n *yaml.Node) error {
		v, err := integer(name, n, 0, math.MaxUint32)
		*to = new(uint32(v))
		return err
	}
}

func duration(to **durationpb.Duration) reader {
	return func(name string, n *yaml.Node) error {
		d, err := time.ParseDuration(strings.ReplaceAll(n.Value, " ", ""))
		if err != nil {
			return wrongValue(name, n, "a duration", "Give it a unit, as in 500ms, 10s or 1m.")
		}
		*to = durationpb.New(d)
		return nil
	}
}

// keyword reads one of a protobuf enum's values, with or without their common prefix.
func keyword[E ~int32](to *E, values map[string]int32, prefix string) reader {
	return func(name string, n *yaml.Node) error {
		var known []string
		for _, full := range slices.Sorted(maps.Keys(values)) {
			if values[full] == 0 {
				continue
			}
			short := strings.ToLower(strings.TrimPrefix(full, prefix))
			if word := spelling.Fold(n.Value); word == spelling.Fold(short) || word == spelling.Fold(full) {
				*to = E(values[full])
				return nil
			}
			known = append(known, short)
		}
		return errorAt(n.Line, suggest(n.Value, known), "%s cannot be %s", name, describe(n))
	}
}

// suggest returns the hint for a word that is not one of those known.
func suggest(wrong string, known []string) string {
	choices := "The choices are " + strings.Join(known, ", ") + "."
	if nearest, found := spelling.Nearest(wrong, known); found {
		return fmt.Sprintf("Did you mean %q? %s", nearest, choices)
	}
	return choices
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isBlank reports whether nothing was written, not even null. That is most often a template's unset
// variable or a line that is indented wrongly, and the default would hide the mistake.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

func wrongValue(name string, n *yaml.Node, want, hint string) error {
	return errorAt(n.Line, hint, "%s must be %s, not %s", name, want, describe(n))
}

func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(n):
		return "null"
	default:
		return quote(n.Value)
	}
}

// quote keeps a message short even if a whole file was read as one value.
func quote(s string) string { return fmt.Sprintf("%.60q", s) }
