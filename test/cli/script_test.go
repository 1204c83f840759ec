package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/test/internal/harness"
)

// patience is how long a script waits for a condition. A script that passes never waits that long.
const patience = 2 * time.Minute

func TestScripts(t *testing.T) {
	bin := t.TempDir()
	out, err := exec.Command("go", "build", "-buildvcs=false", "-o", bin, "../../cmd/metad").CombinedOutput()
	require.NoError(t, err, "%s", out)
	trackSources(t)

	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			// No script may reach a daemon that happens to run at the default address.
			env.Setenv("METAD_ADDR", harness.FreeAddr(t))
			env.Values[processesKey{}] = &processes{env: env, binary: filepath.Join(bin, "metad"), byName: map[string]*process{}}
			return nil
		},
		Cmds: commands(map[string]command{
			"metad":      func(ts *testscript.TestScript, args []string) { expectExit(ts, 0, args) },
			"fails":      fails,
			"until":      until,
			"json":       checkJSON,
			"start":      start,
			"await":      await,
			"end":        end,
			"cluster":    cluster,
			"closedport": func(ts *testscript.TestScript, args []string) { ts.Setenv(args[0], harness.FreeAddr(t)) },
			"counted":    counted,
			"examples":   checkExamples,
			"certs":      makeCerts,
			"etcd":       startEtcd,
		}),
	})
}

// trackSources opens the module's folders of code, so that go test does not
// answer from its cache after the binary has changed.
func trackSources(t *testing.T) {
	dirs, err := exec.Command("go", "list", "-deps", "-f", "{{if .Module}}{{if .Module.Main}}{{.Dir}}{{end}}{{end}}", "../../cmd/metad").Output()
	require.NoError(t, err)
	for dir := range strings.Lines(string(dirs)) {
		_, err := os.ReadDir(strings.TrimSpace(dir))
		require.NoError(t, err)
	}
}

type command func(ts *testscript.TestScript, args []string)

func commands(own map[string]command) map[string]func(*testscript.TestScript, bool, []string) {
	adapted := map[string]func(*testscript.TestScript, bool, []string){}
	for name, run := range own {
		adapted[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated {
				ts.Fatalf("%s cannot be negated", name)
			}
			run(ts, args)
		}
	}
	return adapted
}

func exitCode(ts *testscript.TestScript, err error) int {
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

func expectExit(ts *testscript.TestScript, want int, args []string) {
	if got := exitCode(ts, ts.Exec("metad", args...)); got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

func number(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

// A hint is a sentence, whether the daemon or the command line wrote it.
var errorAndHint = regexp.MustCompile(`(?m)^error: .+\nhint: ([^a-z]|metad|etcd|\w+_).+`)

func fails(ts *testscript.TestScript, args []string) {
	expectExit(ts, number(ts, args[0]), args[1:])
	if !errorAndHint.MatchString(ts.ReadFile("stderr")) {
		ts.Fatalf("standard error lacks a cause or a hint")
	}
}

// eventually returns the first match of pattern in what read returns.
func eventually(ts *testscript.TestScript, pattern string, read func() string) []string {
	re, err := regexp.Compile("(?m)" + pattern)
	ts.Check(err)
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		text := read()
		if match := re.FindStringSubmatch(text); match != nil {
			return match
		}
		if time.Now().After(deadline) {
			ts.Fatalf("no match for %#q in:\n%s", pattern, text)
		}
	}
}

func until(ts *testscript.TestScript, args []string) {
	eventually(ts, args[0], func() string {
		_ = ts.Exec("metad", args[1:]...) // it may fail until then
		return ts.ReadFile("stdout")
	})
}

func await(ts *testscript.TestScript, args []string) {
	match := eventually(ts, args[1], func() string { return ts.ReadFile(args[0]) })
	if len(args) > 2 {
		ts.Setenv(args[2], match[1])
	}
}

func cluster(ts *testscript.TestScript, workers []string) {
	start(ts, strings.Fields("daemon serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --checkpoint-interval 50ms --worker-timeout 1m"))
	await(ts, []string{"daemon.log", `serves gRPC on (\S+) `, "METAD_ADDR"})
	for _, name := range workers {
		start(ts, []string{name, "compute", "--name", name, "--parallelism", "2"})
		until(ts, []string{fmt.Sprintf(` %s +active`, name), "worker", "list"})
	}
}
