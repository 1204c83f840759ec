package specfile

import (
	"bytes"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Write returns a file from which [Jobs] reads these very jobs.
func Write(jobs ...*metadv1.JobSpec) ([]byte, error) {
	var documents [][]byte
	for _, job := range jobs {
		document, err := encode(messageNode(job.ProtoReflect()))
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// WriteJSON is Write in JSON, with one job to a line.
func WriteJSON(jobs ...*metadv1.JobSpec) (file []byte, err error) {
	for _, job := range jobs {
		var line []byte
		if err := config(&line)("a job", messageNode(job.ProtoReflect())); err != nil {
			return nil, err
		}
		file = append(append(file, line...), '\n')
	}
	return file, nil
}

func encode(root *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// messageNode writes the fields that are set, the lists last. A file's fields have the API's names, so
// a new one needs no code here.
func messageNode(m protoreflect.Message) *yaml.Node {
	var settings, lists []*yaml.Node
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		switch name, value := textNode(string(field.Name())), m.Get(field); {
		case !m.Has(field):
		case field.IsList():
			items := &yaml.Node{Kind: yaml.SequenceNode}
			for k := range value.List().Len() {
				items.Content = append(items.Content, valueNode(field, value.List().Get(k)))
			}
			lists = append(lists, name, items)
		case field.Kind() == protoreflect.BytesKind:
			settings = append(settings, configEntry(value.Bytes())...)
		default:
			settings = append(settings, name, valueNode(field, value))
		}
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: append(settings, lists...)}
}

func valueNode(field protoreflect.FieldDescriptor, value protoreflect.Value) *yaml.Node {
	switch {
	case field.IsMap():
		return labelsNode(value.Map())
	case field.Enum() != nil:
		// Every value starts with the prefix that the enum's first has before UNSPECIFIED.
		values := field.Enum().Values()
		prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
		return textNode(strings.ToLower(strings.TrimPrefix(string(values.ByNumber(value.Enum()).Name()), prefix)))
	case field.Message() != nil:
		switch m := value.Message().Interface().(type) {
		case *durationpb.Duration:
			return textNode(m.AsDuration().String())
		case *metadv1.EdgeSpec:
			edge := messageNode(value.Message())
			edge.Style = yaml.FlowStyle
			return edge
		default:
			return messageNode(value.Message())
		}
	case field.Kind() == protoreflect.StringKind && field.Name() != "parallelism":
		return textNode(value.String())
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}
	}
}

// textNode is quoted wherever it could be read as something else.
func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if jsonNumber.MatchString(text) || text == "<<" || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func labelsNode(labels protoreflect.Map) *yaml.Node {
	values := map[string]string{}
	labels.Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
		values[key.String()] = value.String()
		return true
	})
	n := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		n.Content = append(n.Content, textNode(key), textNode(values[key]))
	}
	return n
}

// configEntry returns a key and its value. A program may have given metad any bytes, and those that
// would not be read back the same are written in base64.
func configEntry(data []byte) []*yaml.Node {
	if roots, ok := parseJSON(data); ok && len(roots) == 1 && !isNull(roots[0]) {
		var reread []byte
		if config(&reread)("config", roots[0]) == nil && bytes.Equal(reread, data) {
			return []*yaml.Node{textNode("config"), asYAML(roots[0])}
		}
	}
	return []*yaml.Node{textNode("config_base64"), textNode(base64.StdEncoding.EncodeToString(data))}
}

// asYAML drops the quotes and tags that a JSON value does not need in YAML.
func asYAML(n *yaml.Node) *yaml.Node {
	if n.Tag == "!!str" {
		return textNode(n.Value)
	}
	plain := &yaml.Node{Kind: n.Kind, Value: n.Value}
	for _, child := range n.Content {
		plain.Content = append(plain.Content, asYAML(child))
	}
	return plain
}
