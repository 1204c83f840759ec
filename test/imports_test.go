package test

import (
	"fmt"
	"go/ast"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

var (
	// layers are the top-level folders, and one package that two of them share. Imports point down this list only.
	layers = []string{"examples", "test", "cmd", "compute", "meta", "internal/specfile", "api", "migrations", "recovery", "scale", "catalog", "workerslot", "vnode", "internal"}

	// narrow lists all of ours that some folders may import, besides their own packages and internal.
	// So compute never imports meta, and the reference engine has no more than any other engine has.
	narrow = map[string][]string{
		"api":              {"vnode"},
		"compute":          {"api", "workerslot", "vnode"},
		"compute/protocol": {"api/metad", "workerslot", "vnode"},
		"compute/state":    {"compute", "compute/internal/origins", "workerslot", "vnode"},
		"compute/engine":   {"compute", "compute/state", "api/metad", "workerslot", "vnode"},
		"compute/kafka":    {"compute", "compute/engine", "api/metad", "workerslot", "vnode"},
	}

	// pure folders make decisions, which a simulator must be able to replay.
	pure          = []string{"vnode", "workerslot", "catalog", "scale", "recovery", "migrations", "meta/coordinator", "compute/protocol", "compute/internal", "internal/limits", "internal/retry", "internal/spelling", "internal/weighted"}
	impureImports = regexp.MustCompile(`^(os|syscall|log|crypto/rand|google.golang.org/grpc|go.etcd.io)(/|$)|^net/http|^/(api/client|meta/internal)`)
	impureNames   = regexp.MustCompile(`^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$|^net\.(Dial|Listen|Lookup|Resolve|Interface|DefaultResolver|File)`)
)

func TestTheTreeKeepsItsRules(t *testing.T) {
	files := parseTree(t, os.DirFS(".."))
	require.True(t, slices.ContainsFunc(files, func(f file) bool { return f.path == "test/imports_test.go" }))
	require.Empty(t, strings.Join(breaches(files), "\n"))
}

func TestEachRuleCanBeBroken(t *testing.T) {
	ours := func(name string) string { return fmt.Sprintf("import %q", module+"/"+name) }
	for _, c := range []struct{ path, source, breach string }{
		{"util/a.go", "", "is outside the layers"},
		{"catalog/a.go", ours("scale"), "imports scale, which is above it"},
		{"catalog/a_test.go", ours("scale/scaletest"), "which is above it"},
		{"meta/internal/server/a.go", ours("compute/protocol"), "which is above it"},
		{"internal/retry/a.go", ours("vnode"), "which is above it"},
		{"api/client/a.go", ours("catalog"), "may import only"},
		{"compute/a.go", ours("meta"), "may import only"},
		{"compute/engine/a_test.go", ours("meta/coordinator"), "may import only"},
		{"compute/engine/internal/state/a.go", ours("compute/protocol"), "may import only"},
		{"compute/kafka/a.go", ours("compute/engine/internal/operator"), "may import only"},
		{"meta/a.go", `import "C"`, "uses cgo"},
		{"scale/a.go", `import "os"`, "is pure, but imports os"},
		{"meta/coordinator/a.go", ours("meta/internal/store"), "is pure, but imports"},
		{"compute/protocol/a.go", `import clock "time"; var now = clock.Now`, "is pure, but uses time.Now"},
		{"migrations/a.go", `import "net"; var dial = net.Dial`, "is pure, but uses net.Dial"},
		{"recovery/a.go", "func f() { go f() }", "is pure, but starts a goroutine"},
	} {
		found := breaches(parseTree(t, fstest.MapFS{c.path: {Data: []byte("package a; " + c.source)}}))
		require.Len(t, found, 1, "%s: %s", c.path, c.source)
		require.Contains(t, found[0], c.breach)
	}
}

func TestUsersLinkOnlyWhatTheyUse(t *testing.T) {
	etcd, kafka := "go.etcd.io/", "github.com/twmb/franz-go"
	libraries := goCommand(t, "list", "-deps", "./api/...", "./compute", "./compute/engine", "./compute/snapshot")
	require.NotContains(t, libraries, etcd)
	require.NotContains(t, libraries, kafka)

	pebble, blob, s3 := "github.com/cockroachdb/pebble", "gocloud.dev/", "github.com/aws/"
	require.NotContains(t, libraries, s3)
	withoutState := goCommand(t, "list", "-deps", "./api/...", "./compute", "./compute/snapshot")
	require.NotContains(t, withoutState, pebble)
	require.NotContains(t, withoutState, blob)

	// The binary has them all, so the names above are the right ones.
	binary := goCommand(t, "list", "-deps", "./cmd/metad")
	for _, name := range []string{etcd, kafka, pebble, blob, s3} {
		require.Contains(t, binary, name)
	}
}

func TestTheModuleNeedsOnlyGo(t *testing.T) {
	mod, err := os.ReadFile("../go.mod")
	require.NoError(t, err)
	require.NotRegexp(t, `(?m)^\s*replace\b`, string(mod))

	// Pebble uses these two where there is a C compiler, and has others in Go for where there is none.
	optional := []string{"github.com/DataDog/zstd", "github.com/cockroachdb/pebble/v2/internal/manual"}
	t.Setenv("CGO_ENABLED", "1") // or go list would leave such files out
	require.Subset(t, optional, strings.Fields(goCommand(t, "list", "-deps", "-f", "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}", "./cmd/metad")))
}

func goCommand(t *testing.T, args ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = "..", &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return strings.TrimSpace(string(out))
}

func breaches(files []file) (found []string) {
	for _, f := range files {
		for _, breach := range slices.Concat(wrongImports(f), impurities(f)) {
			found = append(found, f.path+" "+breach)
		}
	}
	slices.Sort(found)
	return found
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return within(name, layer) })
}

// narrowest returns the deepest key of narrow that holds name, or else its top-level folder.
func narrowest(name string) string {
	for narrow[name] == nil && strings.Contains(name, "/") {
		name = path.Dir(name)
	}
	return name
}

func wrongImports(f file) (found []string) {
	if layerOf(f.path) < 0 {
		return []string{"is outside the layers"}
	}
	home := narrowest(f.path)
	for imported := range f.imports() {
		target, isOurs := strings.CutPrefix(imported, "/")
		switch {
		case imported == "C":
			found = append(found, "uses cgo")
		case !isOurs, f.isTest() && target == "test/metadtest": // any package may be tested as a user's is
		case layerOf(target) < layerOf(f.path):
			found = append(found, fmt.Sprintf("imports %s, which is above it", target))
		case !mayImport(home, target) && (!f.isTest() || !mayTestWith(home, target)):
			found = append(found, fmt.Sprintf("imports %s, but %s may import only %v", target, home, narrow[home]))
		}
	}
	return found
}

func mayImport(home, target string) bool {
	allowed := narrow[home]
	switch {
	case allowed == nil, within(target, "internal"), narrowest(target) == home, home == "compute" && target == "compute/protocol":
		return true
	case within(target, "compute"):
		return slices.Contains(allowed, target) // that package, and none below it
	default:
		return within(target, allowed...)
	}
}

// mayTestWith lets a test of an engine play the library's part, or configure and call metadtest.
func mayTestWith(home, target string) bool {
	return within(home, "compute") && slices.Contains([]string{"compute/protocol", "meta", "api/client"}, target)
}

func impurities(f file) (found []string) {
	if f.isTest() || !within(f.path, pure...) {
		return nil
	}
	named := map[string]string{}
	for imported, name := range f.imports() {
		if named[name] = imported; impureImports.MatchString(imported) {
			found = append(found, "is pure, but imports "+imported)
		}
	}
	for node := range ast.Preorder(f.syntax) {
		switch node := node.(type) {
		case *ast.GoStmt:
			found = append(found, "is pure, but starts a goroutine")
		case *ast.SelectorExpr:
			if from, ok := node.X.(*ast.Ident); ok && impureNames.MatchString(named[from.Name]+"."+node.Sel.Name) {
				found = append(found, "is pure, but uses "+named[from.Name]+"."+node.Sel.Name)
			}
		}
	}
	return found
}
