// Package quote makes text from workers and callers fit to store and to show: it bounds its length,
// and hides the jobs' configs, which hold passwords.
package quote

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	maxLength = 2000
	// minSecret is the length of the shortest value that is hidden. Shorter ones match by chance.
	minSecret = 6
)

// Clip bounds the length of a text.
func Clip(text string) string {
	if len(text) <= maxLength {
		return text
	}
	return strings.ToValidUTF8(text[:maxLength], "") + "..."
}

// Error returns a worker's error without these configs, since engines tend to repeat the config
// that they could not use.
func Error(text string, configs []string) string { return redact(Clip(text), configs) }

// A secret is a text to hide, and what to show in its place.
type secret struct{ text, label string }

// redact hides each config, and each string in one that is JSON. A field named path is left, since
// readers see paths as the ids of splits. So are secret_file and secret_env, which only name a secret.
func redact(text string, configs []string) string {
	var found []secret
	look := func(s secret) {
		if len(s.text) >= minSecret {
			quoted := strconv.Quote(s.text)
			found = append(found, s.tracesIn(text)...)
			found = append(found, secret{quoted[1 : len(quoted)-1], s.label}.tracesIn(text)...)
		}
	}
	for _, config := range configs {
		look(secret{config, "[config]"})
		var value any
		if json.Unmarshal([]byte(config), &value) == nil {
			eachString(value, "", look)
		}
	}
	// The longest goes first, as it may hold a shorter one.
	slices.SortStableFunc(found, func(a, b secret) int { return len(b.text) - len(a.text) })
	var pairs []string
	for _, s := range found {
		pairs = append(pairs, s.text, s.label)
	}
	return Clip(strings.NewReplacer(pairs...).Replace(text))
}

// tracesIn returns the forms in which text has the secret: whole, and cut short by the text's end.
func (s secret) tracesIn(text string) (traces []secret) {
	if strings.Contains(text, s.text) {
		traces = append(traces, s)
	}
	for tail, cut := strings.CutSuffix(text, "..."); cut; tail = tail[1:] {
		start := strings.Index(tail, s.text[:minSecret])
		if start < 0 {
			break
		}
		if tail = tail[start:]; strings.HasPrefix(s.text, tail) {
			return append(traces, secret{tail + "...", s.label + "..."})
		}
	}
	return traces
}

func eachString(value any, field string, visit func(secret)) {
	switch value := value.(type) {
	case string:
		if field != "path" && field != "secret_file" && field != "secret_env" {
			visit(secret{value, strings.TrimSuffix("[config."+field, ".") + "]"})
		}
	case []any:
		for _, item := range value {
			eachString(item, field, visit)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			eachString(value[name], name, visit)
		}
	}
}
