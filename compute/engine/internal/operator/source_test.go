package operator

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/builtin"
	"github.com/metad/metad/workerslot"
)

func write(t *testing.T, env Env, path, text string) {
	require.NoError(t, env.Files.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, env.Files.WriteFile(path, []byte(text), 0o666))
}

func list(t *testing.T, source Source, cursor *[]byte, limit int) (listing compute.Listing, ids []string) {
	listing, err := source.List(t.Context(), *cursor, limit)
	require.NoError(t, err)
	*cursor = listing.Cursor
	for _, s := range listing.Splits {
		ids = append(ids, s.ID)
	}
	return listing, ids
}

// assignAll gives the actor its source's first listing.
func (a *actor) assignAll() *Reading {
	reading, assign := a.op.(*Reading), compute.Assign{}
	listing, _ := list(a.T, reading, new([]byte), 1000)
	for _, s := range listing.Splits {
		require.True(a, utf8.ValidString(s.ID))
		assign.Splits = append(assign.Splits, compute.AssignedSplit{Actor: 1, ID: s.ID, Data: s.Data})
	}
	require.NoError(a, reading.Assign(assign))
	return reading
}

func (a *actor) readAll() []string {
	for next := a.poll(); next != Never; {
		next = a.poll()
	}
	return a.out
}

func TestOrdinaryFiles(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for text, want := range map[string][]string{
		"":                     nil,
		"\uFEFF":               nil,
		"\uFEFFa\r\n\r\nb\r\n": {"a", "", "b"},
		"a\n\uFEFFb":           {"a", "\uFEFFb"},
		"a\rb\n\xff\x00\n":     {"a\rb", "\xff\x00"},
		long + "\r\n" + long:   {long, long},

		"\xff\xfea\x00\r\x00\n\x00\xe9\x00\n\x01":                  {"a", "éĊ"}, // UTF-16, with the byte of a newline in a letter
		"\xfe\xff\x00a\x00\n\x00\xe9\x00\n":                        {"a", "é"},
		"\xff\xfe\x00\x00a\x00\x00\x00\n\x00\x00\x00b\x00\x00\x00": {"a", "b"},
	} {
		env := newEnv(t)
		write(t, env, "one", text)
		var got []string
		// Each line is read by another reader, from the offset that the last one left.
		for offset, err := int64(0), error(nil); err == nil; {
			reader, openErr := (&files{root: env.Files}).Open("", []byte("one"), offset)
			require.NoError(t, openErr)
			offset, err = reader.Read(1, func(record []byte) { got = append(got, string(record)) })
			reader.Close()
		}
		require.Equal(t, want, got)
	}
}

func TestFilesFindsEveryFile(t *testing.T) {
	env := newEnv(t)
	names := []string{"in/.hidden", "in/a b/é", "in/a.txt", `in/"quoted"`}
	if env.Files.WriteFile("\xff", nil, 0o666) == nil { // Some file systems take only UTF-8.
		names = append(names, "in/\xff/\xfe", "in/\xff/\xfd")
	}
	for _, name := range names {
		write(t, env, name, name)
	}
	write(t, env, "elsewhere/linked", "linked")
	write(t, env, "in/"+builtin.StagingPrefix+"x/1.open", "unpublished")
	require.NoError(t, env.Files.Symlink("../elsewhere", "in/link"))
	require.NoError(t, env.Files.Symlink(".", "in/loop"))

	a := startActor(t, env, definition("files", `{"path": "in/"}`), 1)
	a.assignAll()
	require.ElementsMatch(t, append(names, "linked"), a.readAll())

	a = startActor(t, env, definition("files", `{"path": "in/a.txt"}`), 1)
	a.assignAll()
	require.Equal(t, []string{"in/a.txt"}, a.readAll())
}

func TestFilesErrorsAreVisible(t *testing.T) {
	env := newEnv(t)
	_, err := (&files{root: env.Files, store: env.State, path: "in"}).List(t.Context(), nil, 1)
	require.ErrorContains(t, err, "no such file")

	write(t, env, "in/a", "a")
	a := startActor(t, env, definition("files", `{"path": "in"}`), 1)
	reading := a.assignAll()
	require.NoError(t, env.Files.Remove("in/a"))
	_, err = a.task.Poll(a.Context())
	require.ErrorContains(t, err, "open split in/a")
	require.ErrorContains(t, err, "skip_missing: true")

	require.NoError(t, env.Files.Symlink(t.TempDir(), "in/out"))
	_, err = reading.List(t.Context(), nil, 1)
	require.ErrorContains(t, err, "escapes")
}

func TestFilesWalksOncePerListingAndResumesAnywhere(t *testing.T) {
	env, cursor := newEnv(t), new([]byte)
	for _, name := range []string{"a", "b", "d"} {
		write(t, env, name, "")
	}
	source := &files{root: env.Files, store: env.State, path: "."}
	listing, ids := list(t, source, cursor, 2)
	require.Equal(t, []string{"a", "b"}, ids)
	require.True(t, listing.More)

	write(t, env, "c", "")
	saved := *cursor
	listing, ids = list(t, source, cursor, 2)
	require.Equal(t, []string{"d"}, ids, "a second walk would have found c")
	require.False(t, listing.More)

	_, ids = list(t, &files{root: env.Files, store: env.State, path: "."}, &saved, 2)
	require.Equal(t, []string{"c", "d"}, ids)
}

func TestFollow(t *testing.T) {
	env, cursor := newEnv(t), new([]byte)
	follower := func() *files { return &files{root: env.Files, store: env.State, path: ".", follow: true} }
	source := follower()
	expect := func(source *files, want ...string) {
		t.Helper()
		before := *cursor
		listing, ids := list(t, source, cursor, 2)
		require.Equal(t, want, ids)
		require.True(t, listing.More && listing.Endless)
		if len(want) == 0 {
			require.Equal(t, before, *cursor)
		}
	}
	for _, name := range []string{"m", "n", "o"} {
		write(t, env, name, "")
	}
	expect(source, "m", "n")
	write(t, env, "b", "")
	expect(source, "o")
	expect(source, "b")
	expect(source)
	expect(follower())

	// Another worker lists only what is new, from the middle of a pass too.
	for _, name := range []string{"c", "d", "e"} {
		write(t, env, name, "")
	}
	expect(follower(), "c", "d")
	write(t, env, "a", "")
	expect(follower(), "e")
	unanswered := *cursor
	expect(source, "a")
	*cursor = unanswered
	expect(source, "a")
	notes, err := filepath.Glob(filepath.Join(env.State.Shared.Path(""), "c/1/*"))
	require.NoError(t, err)
	require.Len(t, notes, 2)

	// Without its pass, a cursor starts over.
	for _, note := range notes {
		require.NoError(t, os.Truncate(note, 3))
	}
	expect(follower(), "a", "b")
	expect(source, "c", "d")
}

func TestAFileListedAgainIsNotReadAgain(t *testing.T) {
	env, f := newEnv(t), definition("files", `{"path": ".", "follow": true}`)
	hunger := 0
	env.Hungry = func() { hunger++ }
	write(t, env, "b", "b")
	a := startActor(t, env, f, 1)
	reading := a.assignAll()
	a.readAll()
	a.barrier(2)
	require.Equal(t, []string{"b"}, reading.Finished())
	require.Equal(t, 1, hunger)

	write(t, env, "a", "a")
	a = startActor(t, env, f, 2)
	reading = a.assignAll()
	require.Equal(t, []string{"a"}, a.readAll())
	a.barrier(3)
	require.Equal(t, []string{"a", "b"}, reading.Finished())
}

func TestSequenceResumes(t *testing.T) {
	env, f := newEnv(t), definition("sequence", `{"splits": 1, "records": 1000, "keys": 7}`)
	first := startActor(t, env, f, 1)
	first.assignAll()
	first.poll()
	first.barrier(2)
	second := startActor(t, env, f, 2)
	second.assignAll()
	require.NotEmpty(t, second.readAll())
	all := slices.Concat(first.out, second.out)
	require.Len(t, all, 1000)
	for i, record := range all {
		require.Equal(t, fmt.Sprint(i%7), record)
	}

	cursor := []byte("999998")
	listing, ids := list(t, sequence{splits: 1_000_000}, &cursor, 500)
	require.Equal(t, []string{"999998", "999999"}, ids)
	require.False(t, listing.More)
}

func TestEndlessSplitsTakeTurnsUntilReleasedOrWithdrawn(t *testing.T) {
	a := startActor(t, newEnv(t), definition("sequence", `{"splits": 100}`), 1)
	reading := a.assignAll()
	for range 201 {
		a.poll()
	}
	task := a.task.(*readTask)
	require.Len(t, task.moved, 100)
	for _, at := range task.moved {
		require.EqualValues(t, 2*pollRecords, at.Offset)
	}
	a.barrier(2)

	here := plan(workerslot.Counts{1: 1})
	reading.Switch(&compute.Change{Before: here, After: here, Released: []compute.SplitIDs{{Fragment: 1, IDs: []string{"3"}}}}, 2)
	require.NoError(t, reading.Assign(compute.Assign{Withdrawn: []string{"4", "never assigned"}}))
	for range 100 {
		a.poll()
	}
	require.Len(t, task.moved, 98)
	require.NotContains(t, task.moved, "3")
	require.NotContains(t, task.moved, "4")
}

func TestPace(t *testing.T) {
	for _, rate := range []float64{0.5, 30, 5000} {
		p, read, begun := pace{rate: rate}, 0, time.Unix(1, 0)
		for now := begun; now.Sub(begun) < 10*time.Second; now = now.Add(p.wait()) {
			n := p.allowance(now, pollRecords)
			p.spend(n)
			read += n
		}
		require.InEpsilon(t, 10*rate, read, 0.01)
		require.Equal(t, 1+int(rate/20), p.allowance(begun.Add(time.Hour), pollRecords), "a pause earns only a short burst")
	}
}

func TestASequenceRefusesAnotherOperatorsSplit(t *testing.T) {
	_, err := sequence{}.Open("input/a.txt", nil, 120)
	require.ErrorContains(t, err, "not a sequence's")
}
