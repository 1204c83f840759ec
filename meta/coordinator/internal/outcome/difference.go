package outcome

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Difference returns a line for each part of a job that two of its specs differ in. It shows no value
// of a config, since those may be secrets and the lines end up in logs.
func Difference(before, after *metadv1.JobSpec) []string {
	lines := differingFields("", before.ProtoReflect(), after.ProtoReflect())

	was := map[string]*metadv1.FragmentSpec{}
	for _, f := range before.GetFragments() {
		was[f.GetName()] = f
	}
	for _, f := range after.GetFragments() {
		if old := was[f.GetName()]; old == nil {
			lines = append(lines, "+ fragment "+f.GetName())
		} else {
			lines = append(lines, differingFields("fragment "+f.GetName()+": ", old.ProtoReflect(), f.ProtoReflect())...)
		}
		delete(was, f.GetName())
	}
	for _, name := range slices.Sorted(maps.Keys(was)) {
		lines = append(lines, "- fragment "+name)
	}
	return slices.Concat(lines, edgesMissing("+", after, before), edgesMissing("-", before, after))
}

// differingFields compares all the fields but the lists, so that a new field needs no code here.
func differingFields(prefix string, before, after protoreflect.Message) (lines []string) {
	fields := before.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		was, is := before.Get(field), after.Get(field)
		switch {
		case field.IsList() || was.Equal(is):
		case field.Kind() == protoreflect.BytesKind:
			lines = append(lines, fmt.Sprintf("~ %s%s%s", prefix, field.Name(), differingKeys(was.Bytes(), is.Bytes())))
		case field.Message() != nil && field.Message().ParentFile().Package() == before.Descriptor().ParentFile().Package() && !field.IsMap():
			lines = append(lines, differingFields(fmt.Sprint(prefix, field.Name(), "."), was.Message(), is.Message())...)
		default:
			lines = append(lines, fmt.Sprintf("~ %s%s: %s -> %s", prefix, field.Name(), show(before, field), show(after, field)))
		}
	}
	return lines
}

func show(m protoreflect.Message, field protoreflect.FieldDescriptor) string {
	switch value := m.Get(field); {
	case !m.Has(field):
		return "(default)"
	case field.IsMap():
		var entries []string
		value.Map().Range(func(key protoreflect.MapKey, value protoreflect.Value) bool {
			entries = append(entries, fmt.Sprintf("%q: %q", key.String(), value.String()))
			return true
		})
		slices.Sort(entries)
		return "{" + strings.Join(entries, ", ") + "}"
	case field.Enum() != nil:
		_, word, _ := strings.Cut(string(field.Enum().Values().ByNumber(value.Enum()).Name()), "_")
		return strings.ToLower(word)
	case field.Message() != nil:
		duration, _ := value.Message().Interface().(*durationpb.Duration) // a spec has no other foreign message
		return duration.AsDuration().String()
	default:
		return fmt.Sprintf("%.200s", value.String())
	}
}

// differingKeys names where two configs differ, if both are JSON objects.
func differingKeys(before, after []byte) string {
	const most = 10
	var was, is map[string]json.RawMessage
	if json.Unmarshal(before, &was) != nil || json.Unmarshal(after, &is) != nil {
		return ""
	}
	keys := slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))))))
	if keys = slices.DeleteFunc(keys, func(key string) bool { return slices.Equal(was[key], is[key]) }); len(keys) == 0 || len(keys) > most {
		return ""
	}
	for i, key := range keys {
		keys[i] = fmt.Sprintf("%.60q", key)
	}
	return ", in " + strings.Join(keys, ", ")
}

// edgesMissing returns a line for each edge that one spec has and the other lacks.
func edgesMissing(sign string, of, from *metadv1.JobSpec) (lines []string) {
	text := func(e *metadv1.EdgeSpec) string {
		return fmt.Sprintf("edge %s -> %s (%s)", e.GetFrom(), e.GetTo(), strings.ToLower(strings.TrimPrefix(e.GetType().String(), "EDGE_TYPE_")))
	}
	has := map[string]bool{}
	for _, e := range from.GetEdges() {
		has[text(e)] = true
	}
	for _, e := range of.GetEdges() {
		if !has[text(e)] {
			lines = append(lines, sign+" "+text(e))
		}
	}
	return lines
}
