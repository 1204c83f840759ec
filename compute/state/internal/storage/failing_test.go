package storage

import (
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/compute"
)

func TestAnOperationIsFailingOnlyWhileItIsTriedAgain(t *testing.T) {
	s, server, _ := openFake(t)
	var attempts atomic.Int32
	seen := make(chan error, 2)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if seen <- s.Failing(); attempts.Add(1) == 1 {
			w.WriteHeader(http.StatusNotImplemented)
		} else {
			s3.ServeHTTP(w, r)
		}
	})
	require.NoError(t, s.Write(t.Context(), "f", text("whole")))
	require.NoError(t, <-seen)
	require.ErrorContains(t, <-seen, "the state storage is failing: write s3://bucket/p/f")
	require.NoError(t, s.Failing())
}

func TestAFullFolderBlamesItsWorker(t *testing.T) {
	s, err := OpenFolder(t.TempDir(), slog.Default())
	require.NoError(t, err)
	var blame *compute.BlameError
	require.ErrorAs(t, s.Write(t.Context(), "f", func() io.Reader { return iotest.ErrReader(syscall.ENOSPC) }), &blame)
	require.NotErrorAs(t, s.Write(t.Context(), "../outside", text("")), &blame)
}
