package web

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"
)

const (
	maxBody = 16 << 20
	// patience is how long a body may take to arrive, and one write to leave. A whole response has no
	// limit, since a watch has no end.
	patience = time.Minute
)

// bounded keeps a client from holding a stalled connection for ever.
func bounded(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.SetReadDeadline(time.Now().Add(patience)) // it fails only where the read will
		next.ServeHTTP(timedWriter{w, control}, r)
	}
}

// buffered reads a request's body, up to a limit. The response may then take as long as it likes.
func buffered(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
		if errors.HasType(err, (*http.MaxBytesError)(nil)) {
			refuse(w, http.StatusRequestEntityTooLarge, codes.InvalidArgument, "gRPC and the command line take larger ones",
				"the request is over %d MiB", maxBody>>20)
			return
		} else if err != nil {
			refuse(w, http.StatusBadRequest, codes.InvalidArgument, "send it again", "reading the request: %v", err)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	}
}

type timedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w timedWriter) Write(p []byte) (int, error) {
	defer w.startClock()()
	return w.ResponseWriter.Write(p)
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w timedWriter) FlushError() error {
	defer w.startClock()()
	return w.control.Flush()
}

// startClock sets a deadline until stop. One that stayed would reset an HTTP/2 stream that is merely quiet.
func (w timedWriter) startClock() (stop func()) {
	_ = w.control.SetWriteDeadline(time.Now().Add(patience))
	return func() { _ = w.control.SetWriteDeadline(time.Time{}) }
}
