package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// checkJSON compares a part of the last output with JSON text, so that it checks types too.
func checkJSON(ts *testscript.TestScript, args []string) {
	var message any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &message))
	got, err := json.Marshal(pick(ts, message, strings.Split(args[0], ".")))
	ts.Check(err)
	if string(got) != args[1] {
		ts.Fatalf("%s is %s, want %s", args[0], got, args[1])
	}
}

func pick(ts *testscript.TestScript, v any, path []string) any {
	if len(path) == 0 {
		return v
	}
	step, rest := path[0], path[1:]
	if items, ok := v.([]any); ok {
		switch step {
		case "length":
			return len(items)
		case "*":
			picked := []any{}
			for _, item := range items {
				picked = append(picked, pick(ts, item, rest))
			}
			return picked
		default:
			return pick(ts, items[number(ts, step)], rest)
		}
	}
	object, _ := v.(map[string]any)
	field, ok := object[step]
	if !ok {
		ts.Fatalf("no field %q in %v", step, v)
	}
	return pick(ts, field, rest)
}

func counted(ts *testscript.TestScript, args []string) {
	var want []string
	seen := map[string]int{}
	for _, word := range strings.Fields(readAll(ts, args[0], "")) {
		seen[word]++
		want = append(want, fmt.Sprintf("%s\t%d\n", word, seen[word]))
	}
	slices.Sort(want)
	got := slices.Sorted(strings.Lines(readAll(ts, args[1], ".out")))
	if len(want) == 0 || !slices.Equal(got, want) {
		ts.Fatalf("the output is\n%q\nwant\n%q", got, want)
	}
}

func readAll(ts *testscript.TestScript, dir, suffix string) string {
	var all strings.Builder
	ts.Check(filepath.WalkDir(ts.MkAbs(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, suffix) {
			all.WriteString(ts.ReadFile(path))
		}
		return err
	}))
	return all.String()
}
