package web

import (
	"bytes"
	"io"
	"net/http"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"

	"github.com/metad/metad/meta/internal/admission"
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

// admitted reads a request's body once the gate has room for it. The response may then take as long as it likes.
func admitted(gate *admission.Gate, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, ticket, err := readBody(gate, w, r)
		defer ticket.Release()
		if err == nil {
			err = ticket.Cover(bytes.Count(body, []byte(","))) // JSON has a comma for nearly every value
		}
		if err != nil {
			ticket.Release()
			refuseBody(w, r, err)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	}
}

func readBody(gate *admission.Gate, w http.ResponseWriter, r *http.Request) (body []byte, ticket *admission.Ticket, err error) {
	size, rest := r.ContentLength, io.Reader(http.MaxBytesReader(w, r.Body, maxBody))
	switch {
	case size > maxBody:
		return nil, nil, &http.MaxBytesError{Limit: maxBody}
	case size < 0: // a body of unknown length counts as the largest, unless it turns out to be short
		start, err := io.ReadAll(io.LimitReader(rest, admission.Free+1))
		if err != nil {
			return nil, nil, err
		}
		if size, rest = int64(len(start)), io.MultiReader(bytes.NewReader(start), rest); size > admission.Free {
			size = maxBody
		}
	}
	if ticket, err = gate.Admit(r.Context(), size); err != nil {
		return nil, nil, err
	}
	body, err = io.ReadAll(rest)
	return body, ticket, err
}

func refuseBody(w http.ResponseWriter, r *http.Request, err error) {
	// Many clients read no answer until they have sent all, and would see only a broken connection.
	if r.Header.Get("Expect") == "" {
		_, _ = io.CopyN(io.Discard, r.Body, 2*maxBody)
	}
	switch {
	case errors.Is(err, admission.ErrBusy):
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusTooManyRequests, codes.ResourceExhausted, errors.FlattenHints(err), "%v", err)
	case errors.Is(err, admission.ErrTooManyValues):
		refuse(w, http.StatusRequestEntityTooLarge, codes.InvalidArgument, errors.FlattenHints(err), "%v", err)
	case errors.HasType(err, (*http.MaxBytesError)(nil)):
		refuse(w, http.StatusRequestEntityTooLarge, codes.InvalidArgument, "gRPC and the command line take larger ones",
			"the request is over %d MiB", maxBody>>20)
	default:
		refuse(w, http.StatusBadRequest, codes.InvalidArgument, "send it again", "reading the request: %v", err)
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
