package storage

import (
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	_ "gocloud.dev/blob/s3blob"

	"github.com/metad/metad/internal/s3fake"
)

func text(s string) func() io.Reader { return func() io.Reader { return strings.NewReader(s) } }

func openFake(t *testing.T) (*Storage, *s3fake.Server, *strings.Builder) {
	server, log := s3fake.Start(), &strings.Builder{}
	t.Cleanup(server.Close)
	s, err := OpenBucket(t.Context(), server.URL("p"), slog.New(slog.NewTextHandler(log, nil)))
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s, server, log
}

func TestAFolderAndABucketAreAlike(t *testing.T) {
	bucket, _, _ := openFake(t)
	folder, err := OpenFolder(t.TempDir(), slog.Default())
	require.NoError(t, err)
	ctx := t.Context()
	for _, s := range []*Storage{folder, bucket} {
		for _, name := range []string{"top", "a/one", "a/other", "a/two", "a/old/one", "ab/one"} {
			require.NoError(t, s.Write(ctx, name, text("replaced by a shorter one")))
			require.NoError(t, s.Write(ctx, name, text("0123")))
		}
		entries, err := s.List(ctx, "a/o")
		require.NoError(t, err)
		var names []string
		for _, e := range entries {
			require.True(t, e.Folder == (e.Name == "a/old") && (e.Folder || e.Size == 4), e)
			names = append(names, e.Name)
		}
		require.ElementsMatch(t, []string{"a/one", "a/other", "a/old"}, names)
		for length, want := range map[int64]string{2: "12", -1: "123", 9: "123"} {
			data, err := s.ReadAll(ctx, "top", 1, length)
			require.NoError(t, err)
			require.Equal(t, want, string(data))
		}

		require.NoError(t, s.RemoveAll(ctx, "a"))
		require.NoError(t, s.Remove(ctx, "a/one"))
		entries, err = s.List(ctx, "")
		require.NoError(t, err)
		require.Len(t, entries, 2)
		_, err = s.ReadAll(ctx, "a/one", 0, -1)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, s.Path("a/one"))
	}
}

// failFirst answers some requests with a status, or with nothing at all if that is 0.
func failFirst(server *s3fake.Server, n int32, status int) *atomic.Int32 {
	var seen atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		switch {
		case seen.Add(1) > n:
			s3.ServeHTTP(w, r)
		case status == 0:
			<-r.Context().Done()
		default:
			w.WriteHeader(status)
		}
	})
	return &seen
}

func TestAnOutageIsRetriedAndLogged(t *testing.T) {
	s, server, log := openFake(t)
	failFirst(server, 3, http.StatusNotImplemented) // The SDK would retry a 503 itself, and take seconds.
	require.NoError(t, s.Write(t.Context(), "f", text("whole")))
	require.Regexp(t, `WARN.*trying again.*s3://bucket/p/f.*501.*\n.*INFO.*works again`, log.String())

	s.stall = 50 * time.Millisecond
	failFirst(server, 1, 0)
	data, err := s.ReadAll(t.Context(), "f", 0, -1)
	require.NoError(t, err)
	require.Equal(t, "whole", string(data))
	require.Contains(t, log.String(), "does not answer")
}

func TestRetriesEnd(t *testing.T) {
	s, server, _ := openFake(t)
	seen := failFirst(server, 1000, http.StatusForbidden)
	require.ErrorContains(t, s.Write(t.Context(), "f", text("")), "write s3://bucket/p/f")
	require.EqualValues(t, 1, seen.Load(), "a refusal is final")

	s.patience = 100 * time.Millisecond
	failFirst(server, 1000, http.StatusNotImplemented)
	_, err := s.List(t.Context(), "a/")
	require.ErrorContains(t, err, "list s3://bucket/p/a/: still failing after 100ms")
}
