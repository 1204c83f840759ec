package specfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v4"
)

// commentLine cannot match within a JSON string, which never spans lines.
var commentLine = regexp.MustCompile(`(?m)^[ \t]*//.*`)

// parseJSON reads text as a series of JSON values, if that is what it is. YAML
// covers only most of JSON: not surrogate pairs, nor one value to a line.
func parseJSON(text []byte) (roots []*yaml.Node, ok bool) {
	text = commentLine.ReplaceAll(text, nil)
	p := jsonParser{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	p.UseNumber()
	for p.More() {
		root, err := p.value(0)
		if err != nil {
			return nil, false
		}
		roots = append(roots, root)
	}
	_, err := p.Token()
	return roots, errors.Is(err, io.EOF)
}

type jsonParser struct {
	*json.Decoder
	text    []byte
	counted int64 // the offset up to which lines are counted
	line    int
}

func (p *jsonParser) value(depth int) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errors.New("too deep")
	}
	token, err := p.Token()
	if err != nil {
		return nil, err
	}
	p.line += bytes.Count(p.text[p.counted:p.InputOffset()], []byte("\n"))
	p.counted = p.InputOffset()

	n := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Value: fmt.Sprint(token)}
	switch token.(type) {
	case json.Delim:
		return n, p.collection(n, depth)
	case string:
		n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
	case json.Number:
		n.Tag = "!!float"
	case bool:
		n.Tag = "!!bool"
	default:
		n.Tag, n.Value = "!!null", "null"
	}
	return n, nil
}

func (p *jsonParser) collection(n *yaml.Node, depth int) error {
	n.Kind = yaml.MappingNode
	if n.Value == "[" {
		n.Kind = yaml.SequenceNode
	}
	n.Value = ""
	for p.More() {
		child, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		n.Content = append(n.Content, child)
	}
	_, err := p.Token()
	return err
}
