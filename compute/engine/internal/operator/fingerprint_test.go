package operator

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// numbered returns the lines from first up to, and not including, end. Each is 8 bytes long.
func numbered(first, end int) string {
	var text strings.Builder
	for i := first; i < end; i++ {
		fmt.Fprintf(&text, "%07d\n", i)
	}
	return text.String()
}

// readLines reads n lines, or up to the end of the file or an error.
func readLines(reader Reader, n int) (string, error) {
	var text strings.Builder
	for n > 0 {
		if _, err := reader.Read(n, func(line []byte) { n--; fmt.Fprintf(&text, "%s\n", line) }); err != nil {
			return text.String(), err
		}
	}
	return text.String(), nil
}

func TestAFileThatChangesUnderASavedOffset(t *testing.T) {
	const replaced, cut = "replaced, truncated or rotated since", "has been cut from"
	utf16 := func(text string) string {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return wide
	}
	// 600 of the file's 1,000 lines have been read. Rest is what follows, with skip_lost if need be.
	for name, c := range map[string]struct{ now, problem, rest string }{
		"unchanged":              {numbered(0, 1000), "", numbered(600, 1000)},
		"grown":                  {numbered(0, 1200), "", numbered(600, 1200)},
		"replaced":               {numbered(5000, 6000), replaced, numbered(5000, 6000)},
		"replaced, but its head": {numbered(0, 300) + numbered(5000, 5700), replaced, numbered(0, 300) + numbered(5000, 5700)},
		"with another head":      {numbered(9, 10) + numbered(1, 1000), replaced, numbered(9, 10) + numbered(1, 1000)},
		"rotated":                {numbered(1000, 1010), replaced, numbered(1000, 1010)},
		"emptied":                {"", replaced, ""},
		"cut after the offset":   {numbered(0, 700), cut, numbered(600, 700)},
	} {
		for encoding, encode := range map[string]func(string) string{"UTF-8": strings.Clone, "UTF-16": utf16} {
			t.Run(name+" "+encoding, func(t *testing.T) {
				env := newEnv(t)
				write(t, env, "log", encode(numbered(0, 1000)))
				source := &files{root: env.Files}
				var at Position
				for _, n := range []int{1, 99, 500} {
					reader, err := source.Resume("", []byte("log"), at)
					require.NoError(t, err)
					_, err = readLines(reader, n)
					require.NoError(t, err)
					at = reader.Position()
					reader.Close()
				}

				write(t, env, "log", encode(c.now))
				if c.problem != "" {
					_, err := source.Resume("", []byte("log"), at)
					require.ErrorContains(t, err, c.problem)
					require.ErrorContains(t, err, "skip_lost: true")
					source.skipLost = true
				}
				reader, err := source.Resume("", []byte("log"), at)
				require.NoError(t, err)
				defer reader.Close()
				rest, err := readLines(reader, 5000)
				require.ErrorIs(t, err, io.EOF)
				require.Equal(t, c.rest, rest)
			})
		}
	}
}

func TestAnOffsetWithNoFingerprintMustBeAtALinesStart(t *testing.T) {
	env := newEnv(t)
	write(t, env, "log", numbered(0, 10))
	for offset, fits := range map[int64]bool{16: true, 80: true, 17: false, 88: false} {
		reader, err := (&files{root: env.Files}).Open("", []byte("log"), offset)
		if !fits {
			require.ErrorContains(t, err, "replaced, truncated or rotated", offset)
			continue
		}
		require.NoError(t, err)
		rest, _ := readLines(reader, 100)
		require.Equal(t, numbered(int(offset/8), 10), rest)
		reader.Close()
	}
}

func TestAFileThatChangesWhileItIsOpen(t *testing.T) {
	for name, change := range map[string]func(*os.File) error{
		"emptied":      func(f *os.File) error { return f.Truncate(0) },
		"cut":          func(f *os.File) error { return f.Truncate(40_000) },
		"written over": func(f *os.File) error { _, err := f.WriteString(numbered(50_000, 70_000)); return err },
	} {
		env := newEnv(t)
		write(t, env, "log", numbered(0, 10_000))
		reader, err := (&files{root: env.Files}).Open("", []byte("log"), 0)
		require.NoError(t, err)
		first, err := readLines(reader, 10)
		require.NoError(t, err)

		file, err := env.Files.OpenFile("log", os.O_WRONLY, 0)
		require.NoError(t, err)
		require.NoError(t, change(file))
		require.NoError(t, file.Close())
		rest, err := readLines(reader, 100_000)
		require.ErrorIs(t, err, errFileChanged, name)
		require.True(t, strings.HasPrefix(numbered(0, 10_000), first+rest), "%s: it emitted something other than the old lines", name)
		reader.Close()
	}
}

func TestAFingerprintIsSavedWithItsOffset(t *testing.T) {
	env, f := newEnv(t), definition("files", `{"path": "log"}`)
	write(t, env, "log", numbered(0, 2*pollRecords))
	a := startActor(t, env, f, 1)
	a.assignAll()
	a.poll()
	a.barrier(2)

	write(t, env, "log", numbered(1, 1+2*pollRecords))
	a = startActor(t, env, f, 2)
	a.assignAll()
	_, err := a.task.Poll(a.Context())
	require.ErrorContains(t, err, "open split log: the file has been replaced")

	a = startActor(t, env, definition("files", `{"path": "log", "skip_lost": true}`), 2)
	a.assignAll()
	require.Len(t, a.readAll(), 2*pollRecords)
}
