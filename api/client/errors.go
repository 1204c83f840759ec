package client

import (
	"context"
	"fmt"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// ErrUnknownOutcome matches, by errors.Is, the error of a change that may have
// reached a leader and was never answered: it may have been applied, or may yet
// be. Sending it again with the same request id is safe. The hint gives that id.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

var errClosed = status.Error(codes.Canceled, "the client is closed")

// Detail returns what a daemon attached to err, or nil if nothing.
func Detail(err error) *metadv1.ErrorDetail {
	for _, d := range status.Convert(err).Details() {
		if detail, ok := d.(*metadv1.ErrorDetail); ok {
			return detail
		}
	}
	return nil
}

// callError is a gRPC status that reads as a sentence, and has a hint.
type callError struct {
	status *status.Status
	hint   string
	causes []error // for errors.Is
}

func (e *callError) Error() string              { return e.status.Message() }
func (e *callError) GRPCStatus() *status.Status { return e.status }
func (e *callError) ErrorHint() string          { return e.hint }

func (e *callError) Is(target error) bool {
	for _, cause := range e.causes {
		if errors.Is(cause, target) {
			return true
		}
	}
	return false
}

func asCallError(err error) *callError {
	if e := (*callError)(nil); errors.As(err, &e) {
		return e
	}
	return &callError{status: status.Convert(err), hint: Detail(err).GetHint()}
}

// reword changes the message, and keeps the code and the details.
func (e *callError) reword(format string, args ...any) {
	p := e.status.Proto()
	p.Message = fmt.Sprintf(format, args...)
	e.status = status.FromProto(p)
}

// explainEnd dresses the error that ends a call. If the caller's context is
// the reason, it says what the call was waiting out.
func explainEnd(ctx context.Context, err, previous error) error {
	if err == nil {
		return nil
	}
	e := asCallError(err)
	switch code := e.status.Code(); {
	case code == codes.DeadlineExceeded:
		// The daemon's copy of the deadline can fire before the context's.
		e.causes = append(e.causes, context.DeadlineExceeded)
	case code == codes.Canceled && ctx.Err() != nil:
		e.causes = append(e.causes, ctx.Err())
	default:
		return e
	}
	if previous != nil {
		e.reword("%s, after: %s", e, asCallError(previous))
	}
	return e
}

func gaveUp(cause error, reached bool) error {
	e := asCallError(cause)
	if !reached {
		e.reword("no daemon answers: %s", e)
		e.hint = "Check that metad is running, and that its address is right."
		return e
	}
	e.reword("no leader could serve the request: %s", e)
	if e.hint == "" {
		e.hint = "Check that the daemons and their etcd are running, then try again."
	}
	return e
}

// inDoubt reports whether a change that was sent, and failed with err, may
// have been applied.
func inDoubt(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Canceled, codes.DeadlineExceeded, codes.Internal, codes.Unknown, codes.DataLoss:
		return !Detail(err).GetNotApplied()
	default:
		return false
	}
}

// refusedByLeader reports whether err is a leader's answer to the request itself.
// Any daemon may refuse a caller's credentials, and does not look at the request.
func refusedByLeader(err error) bool {
	switch status.Code(err) {
	case codes.Unavailable, codes.Unauthenticated, codes.PermissionDenied:
		return false
	default:
		return Detail(err) != nil && !inDoubt(err)
	}
}

func unknownOutcome(err error, requestID string) error {
	e := asCallError(err)
	e.reword("%s: %s", ErrUnknownOutcome, e)
	e.causes = append(e.causes, ErrUnknownOutcome)
	again := fmt.Sprintf("Send it again with the request id %s: it is applied once at most.", requestID)
	if e.hint != "" {
		again = e.hint + "\n" + again
	}
	e.hint = again
	return e
}
