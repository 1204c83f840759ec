package cli

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

var (
	examples   = regexp.MustCompile(`(?s)\nExamples:\n(.+?)\n\n`)
	subcommand = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	longFlag   = regexp.MustCompile(` --[a-z-]+`)
)

// checkExamples checks that the help of a command, and of each below it, has examples whose flags exist.
func checkExamples(ts *testscript.TestScript, command []string) {
	expectExit(ts, 0, slices.Concat(command, []string{"--help"}))
	help, name := ts.ReadFile("stdout"), strings.Join(command, " ")
	at := examples.FindStringSubmatchIndex(help)
	if at == nil {
		ts.Fatalf("metad %s --help has no examples", name)
	}
	rest := help[at[1]:]
	below := subcommand.FindAllStringSubmatch(rest, -1)
	for _, sub := range below {
		checkExamples(ts, slices.Concat(command, sub[1:]))
	}
	if len(below) > 0 {
		return
	}
	for line := range strings.Lines(help[at[2]:at[3]]) {
		_, args, _ := strings.Cut(line, "metad "+name)
		for _, flag := range longFlag.FindAllString(args, -1) {
			if !strings.Contains(rest, flag+" ") {
				ts.Fatalf("metad %s has no flag%s, which its example uses", name, flag)
			}
		}
	}
}
