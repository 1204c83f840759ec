package playground

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func TestInputHasEachFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "a/notes", "first")
	write(t, "b/notes", "second")
	write(t, "books/deep/one", "third")
	write(t, "books/play/data/lock", "the playground's own")
	require.NoError(t, os.Symlink("../a/notes", "books/link"))
	require.NoError(t, os.Symlink("..", "books/deep/loop"))

	files, err := listFiles([]string{"a/notes", "b/notes", "books"}, "books/play")
	require.NoError(t, err)
	dir := folder{path: "books/play"}
	require.NoError(t, dir.prepare(t.Context(), files, nil))

	want := map[string]string{"notes": "first", "notes-2": "second", "books/deep/one": "third", "books/link": "first"}
	require.Len(t, files, len(want))
	for name, text := range want {
		copied, err := os.ReadFile(dir.join("input", name))
		require.NoError(t, err)
		require.Equal(t, text, string(copied))
	}
}

func TestPace(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "long", strings.Repeat("word\n", 12_000))
	files := []file{{"long", "long"}}
	for _, c := range []struct {
		files []file
		given *int
		want  int
	}{{files, nil, 100}, {files, new(7), 7}, {files, new(0), 0}, {nil, nil, generatedRate}} {
		dir := folder{path: t.TempDir()}
		require.NoError(t, dir.prepare(t.Context(), c.files, c.given))
		require.Equal(t, c.want, dir.rate)
		require.Equal(t, c.files == nil, dir.endless)
	}
}

func TestAnotherOwnersInputIsLeftAlone(t *testing.T) {
	dir := folder{path: t.TempDir()}
	write(t, dir.join("input", "mine"), "text")
	require.ErrorContains(t, dir.prepare(t.Context(), nil, nil), "is not a playground's")
	require.FileExists(t, dir.join("input", "mine"))
	require.NoFileExists(t, dir.join(jobFile))
}
