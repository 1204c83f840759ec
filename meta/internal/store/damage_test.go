package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/metad/metad/catalog"
)

// A folder is the data directory of an embedded store that is closed.
type folder string

func (f folder) database() string { return filepath.Join(string(f), "etcd", "member", "snap", "db") }
func (f folder) log() string      { return filepath.Join(string(f), "etcd", "member", "wal") }

func (f folder) lastSegment(t *testing.T) string {
	segments, err := filepath.Glob(filepath.Join(f.log(), "*.wal"))
	require.NoError(t, err)
	return segments[len(segments)-1]
}

// logEnd returns where the last segment's records end, and its preallocated zeros begin.
func (f folder) logEnd(t *testing.T) int64 {
	data, err := os.ReadFile(f.lastSegment(t))
	require.NoError(t, err)
	end := len(bytes.TrimRight(data, "\x00"))
	return int64(end+7) / 8 * 8
}

func (f folder) clone(t *testing.T) folder {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(string(f))))
	return folder(dir)
}

// fill commits so many records, one at a time, and returns them.
func (f folder) fill(t *testing.T, commits int) (records []catalog.Record) {
	s := openStore(t, Config{DataDir: string(f)}, testTiming)
	l := lead(t, s)
	for i := range commits {
		records = append(records, record(fmt.Sprintf("k%04d", i), fmt.Sprintf("%0200d", i)))
		require.NoError(t, l.Commit(t.Context(), put(records[i])))
	}
	require.NoError(t, s.Close())
	return records
}

func overwrite(file string, offset int64, data []byte) error {
	f, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, offset)
	return errors.Join(err, f.Close())
}

func sizeOf(t *testing.T, file string) int64 {
	info, err := os.Stat(file)
	require.NoError(t, err)
	return info.Size()
}

func TestOpenNamesTheDamage(t *testing.T) {
	t.Parallel()
	page := int64(os.Getpagesize())
	for _, commits := range []int{50, 600} { // before etcd's first snapshot, and after it
		whole := folder(t.TempDir())
		whole.fill(t, commits)
		end, size := whole.logEnd(t), sizeOf(t, whole.database())
		for _, c := range []struct {
			name, message string
			damage        func(f folder) error
		}{
			{"log missing", `its log, .*wal, is missing`, func(f folder) error { return os.RemoveAll(f.log()) }},
			{"segment missing", `its log, .*wal, is missing`, func(f folder) error { return os.Remove(f.lastSegment(t)) }},
			{"log emptied", `its log, .* is cut short`, func(f folder) error { return os.Truncate(f.lastSegment(t), 0) }},
			{"log cut", `its log, .* is cut short`, func(f folder) error { return os.Truncate(f.lastSegment(t), end/2) }},
			{"log's end zeroed", `its log, `, func(f folder) error { return overwrite(f.lastSegment(t), end-2000, make([]byte, 2000)) }},
			{"log garbled", `its log, `, func(f folder) error { return overwrite(f.lastSegment(t), end/2, noise(1, 100)) }},
			{"database missing", `its database, .*db, is missing`, func(f folder) error { return os.Remove(f.database()) }},
			{"database emptied", `its database, .*db, is empty`, func(f folder) error { return os.Truncate(f.database(), 0) }},
			{"database cut", `its database, .* is cut short`, func(f folder) error { return os.Truncate(f.database(), 5*page) }},
			{"database zeroed", `its database, .* cannot be read`, func(f folder) error { return overwrite(f.database(), 0, make([]byte, size)) }},
			{"pages zeroed", `its database, .* cannot be read`, func(f folder) error { return overwrite(f.database(), 2*page, make([]byte, size)) }},
			{"database garbled", `its database, .* cannot be read`, func(f folder) error { return overwrite(f.database(), 0, noise(1, 64<<10)) }},
		} {
			f := whole.clone(t)
			require.NoError(t, c.damage(f))
			_, err := Open(t.Context(), Config{DataDir: string(f)})
			require.Regexp(t, "^the embedded store in .* is damaged: "+c.message, err, "%s, after %d commits", c.name, commits)
			require.Contains(t, errors.FlattenHints(err), "metad restore")
		}
	}
}

func TestOpenNamesADatabaseThatIsOlderThanItsLog(t *testing.T) {
	t.Parallel()
	f := folder(t.TempDir())
	f.fill(t, 1)
	old := f.clone(t)
	f.fill(t, 600)
	require.NoError(t, os.Rename(old.database(), f.database()))
	_, err := Open(t.Context(), Config{DataDir: string(f)})
	require.ErrorContains(t, err, "is too old")
}

func TestATornEndOfTheLogIsNoDamage(t *testing.T) {
	t.Parallel()
	whole := folder(t.TempDir())
	records, end := whole.fill(t, 20), whole.logEnd(t)
	torn := append(binary.LittleEndian.AppendUint64(nil, 4096), noise(1, 600)...) // a record's length, and some of it
	for _, endsThere := range []bool{false, true} {
		f := whole.clone(t)
		require.NoError(t, overwrite(f.lastSegment(t), end, torn))
		if endsThere {
			require.NoError(t, os.Truncate(f.lastSegment(t), end+int64(len(torn))))
		}
		requireRecords(t, lead(t, openStore(t, Config{DataDir: string(f)}, testTiming)), records...)
	}
}

func TestAnInterruptedFirstStartIsNoDamage(t *testing.T) {
	t.Parallel()
	f := folder(t.TempDir())
	require.NoError(t, os.MkdirAll(filepath.Dir(f.database()), 0o700))
	db, err := bbolt.Open(f.database(), 0o600, nil)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	f.fill(t, 1)
}

func TestALostPageIsNamedOrHarmless(t *testing.T) {
	t.Parallel()
	whole, page := folder(t.TempDir()), int64(os.Getpagesize())
	records, random, named := whole.fill(t, 100), rand.New(rand.NewPCG(1, 2)), 0
	for range 30 {
		f := whole.clone(t)
		file, size := f.database(), sizeOf(t, f.database())
		if random.IntN(3) == 0 {
			file, size = f.lastSegment(t), f.logEnd(t)
		}
		if offset := random.Int64N(size); random.IntN(3) == 0 {
			require.NoError(t, os.Truncate(file, offset))
		} else {
			require.NoError(t, overwrite(file, offset/page*page, make([]byte, page)))
		}
		s, err := open(t.Context(), Config{DataDir: string(f)}, testTiming)
		if err != nil {
			require.ErrorContains(t, err, "is damaged")
			named++
			continue
		}
		requireRecords(t, lead(t, s), records...)
		require.NoError(t, s.Close())
	}
	require.Positive(t, named)
}
