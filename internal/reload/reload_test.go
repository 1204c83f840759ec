package reload

import (
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func watchNumber(t *testing.T, path string) (*Set, func() int, *strings.Builder) {
	var log strings.Builder
	s := NewSet(slog.New(slog.NewTextHandler(&log, nil)))
	current, err := Add(s, "--number", func() (int, error) {
		text, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(string(text))
	}, "", path)
	require.NoError(t, err)
	return s, current, &log
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestAFileIsReadOnceItHasStoppedChanging(t *testing.T) {
	path := filepath.Join(t.TempDir(), "number")
	write(t, path, "1")
	s, current, log := watchNumber(t, path)
	for _, text := range []string{"12", "123"} {
		write(t, path, text)
		s.poll()
		require.Equal(t, 1, current())
	}
	s.poll()
	s.poll()
	require.Equal(t, 123, current())
	require.Equal(t, 1, strings.Count(log.String(), "msg=reloaded files=--number"))
}

func TestABadFileKeepsTheOldValueAndIsLoggedOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "number")
	write(t, path, "1")
	s, current, log := watchNumber(t, path)
	for i, spoil := range []func(){func() { write(t, path, "one") }, func() { require.NoError(t, os.Remove(path)) }} {
		spoil()
		for range 4 {
			s.poll()
		}
		require.Equal(t, 1, current())
		require.Equal(t, i+1, strings.Count(log.String(), "could not reload"))
	}
	write(t, path, "2")
	s.Reload()
	require.Equal(t, 2, current())
}

func TestASwappedLinkIsAChange(t *testing.T) {
	dir, then := t.TempDir(), time.Now()
	for _, name := range []string{"1", "2"} {
		write(t, filepath.Join(dir, name), name)
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), then, then))
		require.NoError(t, os.Symlink(name, filepath.Join(dir, "link"+name)))
	}
	s, current, _ := watchNumber(t, filepath.Join(dir, "link1"))
	require.NoError(t, os.Rename(filepath.Join(dir, "link2"), filepath.Join(dir, "link1")))
	s.poll()
	s.poll()
	require.Equal(t, 2, current())
}

func TestValidity(t *testing.T) {
	const day = 24 * time.Hour
	from := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	v := Validity{from, from.Add(100 * day)}
	require.EqualError(t, v.Check(from.Add(-day)), "the certificate is not valid until 2026-01-01T00:00:00Z")
	require.NoError(t, v.Check(from.Add(99*day)))
	require.EqualError(t, v.Check(from.Add(101*day)), "the certificate expired at 2026-04-11T00:00:00Z")
	require.False(t, v.EndsSoon(from.Add(89*day)))
	require.True(t, v.EndsSoon(from.Add(91*day)))
	require.NoError(t, ValidityOf(nil).Check(from))
	require.False(t, ValidityOf(nil).EndsSoon(from))
}
