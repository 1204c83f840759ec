package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/metad/metad"

// A file is one Go file of the tree, whatever its build tags.
type file struct {
	path   string
	syntax *ast.File
}

// parseTree skips what the go command skips. Reading the files here, and not through that command,
// also keeps it from answering with a cached pass after one has changed.
func parseTree(t *testing.T, tree fs.FS) (files []file) {
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		if base := entry.Name(); entry.IsDir() && (base[0] == '.' || base[0] == '_' || base == "testdata" || base == "node_modules") {
			return fs.SkipDir
		}
		if entry.IsDir() || path.Ext(name) != ".go" {
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		if err != nil {
			return err
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		files = append(files, file{name, syntax})
		return err
	}))
	return files
}

func (f file) isTest() bool { return strings.HasSuffix(f.path, "_test.go") }

// imports maps the path of each import, less our module's, to the name that the file knows it by.
func (f file) imports() map[string]string {
	imports := map[string]string{}
	for _, spec := range f.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value)
		name := path.Base(strings.TrimSuffix(imported, "/v2"))
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imports[strings.TrimPrefix(imported, module)] = name
	}
	return imports
}

// within reports whether name is one of the folders, or lies below one.
func within(name string, folders ...string) bool {
	for _, folder := range folders {
		if name == folder || strings.HasPrefix(name, folder+"/") {
			return true
		}
	}
	return false
}
