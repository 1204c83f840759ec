package test

import (
	"go/ast"
	"os"
	"path"
	"testing"

	"github.com/stretchr/testify/require"
)

// Left alone, rapid draws a fresh seed in every run.
func TestPropertyTestsAreSeeded(t *testing.T) {
	seeded, users := map[string]bool{}, []string{}
	for _, f := range parseTree(t, os.DirFS("..")) {
		if f.imports()["pgregory.net/rapid"] != "" {
			users = append(users, f.path)
		}
		for node := range ast.Preorder(f.syntax) {
			if text, ok := node.(*ast.BasicLit); ok && text.Value == `"rapid.seed"` {
				seeded[path.Dir(f.path)] = true
			}
		}
	}
	require.NotEmpty(t, users)
	for _, user := range users {
		require.True(t, seeded[path.Dir(user)], "%s needs a seed: copy vnode/seed_test.go to its package", user)
	}
}
