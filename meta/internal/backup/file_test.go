package backup

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
)

var (
	noon   = time.Date(2026, 3, 1, 12, 0, 0, 5, time.UTC)
	sample = File{Time: noon, Records: []catalog.Record{
		{Key: "a kind yet to come", Value: []byte{}}, {Key: "format", Value: []byte("1")}, {Key: "\xff", Value: make([]byte, 200)},
	}}
)

func TestAFileReadsBack(t *testing.T) {
	got, err := Read(bytes.NewReader(sample.Encode()))
	require.NoError(t, err)
	require.Equal(t, sample, got)
}

func TestAnyDamageIsRefused(t *testing.T) {
	whole := sample.Encode()
	damaged := [][]byte{append(slices.Clone(whole), 0), File{Time: noon}.Encode(), File{Records: slices.Concat(sample.Records, sample.Records)}.Encode()}
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		damaged = append(damaged, flipped, whole[:i])
	}
	for _, data := range damaged {
		_, err := Read(bytes.NewReader(data))
		require.Error(t, err, "%q", data)
		require.NotEmpty(t, errors.FlattenHints(err))
	}
}

func writing(data []byte, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, written := w.Write(data)
		return errors.CombineErrors(written, err)
	}
}

func TestSaveReplacesAFileOnlyWithAWholeOne(t *testing.T) {
	dir, whole := t.TempDir(), sample.Encode()
	path := filepath.Join(dir, "backup")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o644))
	requireOnly := func(want []byte) {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, got)
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, entries, 1)
	}

	require.ErrorIs(t, Save(path, writing(whole, io.ErrClosedPipe)), io.ErrClosedPipe)
	require.ErrorContains(t, Save(path, writing(whole[:100], nil)), "damaged")
	require.ErrorContains(t, Save(dir, writing(whole, nil)), "not a regular file")
	requireOnly([]byte("old"))

	require.NoError(t, Save(path, writing(whole, nil)))
	requireOnly(whole)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
}

// FuzzRead also gives its input a sound checksum, to reach what lies behind that.
func FuzzRead(f *testing.F) {
	whole := sample.Encode()
	f.Add(whole)
	f.Add(whole[:len(whole)-sha256.Size])
	f.Add([]byte(magic + "12345678\x81\x00a\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		sum := sha256.Sum256(data)
		for _, data := range [][]byte{data, slices.Concat(data, sum[:])} {
			if file, err := Read(bytes.NewReader(data)); err == nil {
				require.Equal(t, data, file.Encode())
			}
		}
	})
}

func TestSaveFollowsALinkAndNeverReplacesOne(t *testing.T) {
	dir := t.TempDir()
	link, target := filepath.Join(dir, "link"), filepath.Join(dir, "target")
	fill := func(w io.Writer) error {
		_, err := w.Write(sample.Encode())
		return err
	}
	require.NoError(t, os.Symlink(target, link))
	require.ErrorContains(t, Save(link, fill), "not a regular file")

	require.NoError(t, os.WriteFile(target, nil, 0o600))
	require.NoError(t, Save(link, fill))
	saved, err := os.ReadFile(target)
	require.NoError(t, err)
	require.Equal(t, sample.Encode(), saved)
}
