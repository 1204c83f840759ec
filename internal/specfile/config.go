package specfile

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]+$`)
)

// config reads any value as JSON. Keys are sorted, so that a config is the same
// bytes however it was written, and an update can tell that it has not changed.
func config(to *[]byte) reader {
	return func(_ string, n *yaml.Node) error {
		v, err := jsonValue(n)
		if err != nil {
			return err
		}
		var out bytes.Buffer
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(v)
		*to = bytes.TrimSpace(out.Bytes())
		return err
	}
}

func jsonValue(n *yaml.Node) (any, error) {
	switch n.Kind {
	case yaml.MappingNode:
		object := map[string]any{}
		return object, eachEntry("the config", n, func(key, value *yaml.Node) (err error) {
			object[key.Value], err = jsonValue(value)
			return err
		})
	case yaml.SequenceNode:
		array := []any{}
		err := list(&array, jsonValue)("the config", n)
		return array, err
	default:
		return jsonScalar(n)
	}
}

// jsonScalar keeps the digits of a number, which a float64 would round.
func jsonScalar(n *yaml.Node) (any, error) {
	tag, plain := n.ShortTag(), n.Style == 0
	switch {
	case tag == "!!null":
		return nil, nil
	case tag == "!!bool":
		return strings.EqualFold(n.Value, "true"), nil
	case plain && jsonNumber.MatchString(n.Value):
		return json.Number(n.Value), nil
	case tag != "!!int" && tag != "!!float":
		return n.Value, nil
	case leadingZero.MatchString(n.Value):
		return nil, errorAt(n.Line, "Drop the leading zero, write 0o for octal, or put it in quotes.",
			"the config's %s could be decimal, octal or text", quote(n.Value))
	}
	if i, ok := new(big.Int).SetString(n.Value, 0); ok {
		return i, nil
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(n.Value, "_", ""), 64)
	if err != nil || math.IsInf(f, 0) || math.IsNaN(f) {
		return nil, errorAt(n.Line, "Put it in quotes.", "the config's %s is not a number that JSON has", quote(n.Value))
	}
	return f, nil
}

// rawConfig reads a config that is given as its bytes.
func rawConfig(to *[]byte) reader {
	return func(name string, n *yaml.Node) (err error) {
		if *to, err = base64.StdEncoding.DecodeString(n.Value); err != nil || n.Kind != yaml.ScalarNode {
			return wrongValue(name, n, "base64", "For a config in YAML or JSON, use the field config.")
		}
		return nil
	}
}
