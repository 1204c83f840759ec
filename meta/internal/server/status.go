package server

import (
	"context"
	"strings"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/admission"
	"github.com/metad/metad/meta/internal/driver"
)

// kinds gives each kind of error its code, and says whether the request is known to have changed nothing.
var kinds = []struct {
	kind       error
	code       codes.Code
	notApplied bool
}{
	{driver.ErrTermOver, codes.Unavailable, false},
	{driver.ErrHungUp, codes.Unavailable, false},
	{admission.ErrBusy, codes.Unavailable, true}, // the code that clients retry
	{admission.ErrTooManyValues, codes.InvalidArgument, true},
	{catalog.ErrRetry, codes.Unavailable, true},
	{catalog.ErrInvalid, codes.InvalidArgument, true},
	{catalog.ErrNotFound, codes.NotFound, true},
	{catalog.ErrExists, codes.AlreadyExists, true},
	{catalog.ErrForbidden, codes.FailedPrecondition, true},
	{catalog.ErrNoRoom, codes.ResourceExhausted, true},
	{catalog.ErrStale, codes.Aborted, true},
	{coordinator.ErrNotStarted, codes.FailedPrecondition, false},
	{context.Canceled, codes.Canceled, false},
	{context.DeadlineExceeded, codes.DeadlineExceeded, false},
}

// maxErrorText keeps a status within the header size that clients accept.
const maxErrorText = 2500

// status turns a handler's error into a gRPC status with an ErrorDetail.
func (g guard) status(err error) error {
	if _, isStatus := err.(interface{ GRPCStatus() *status.Status }); err == nil || isStatus { // one that we wrapped is ours to name
		return err
	}
	code, detail := codes.Internal, &metadv1.ErrorDetail{Hint: presentable(strings.Join(errors.GetAllHints(err), "; "))}
	if standby := (*driver.NotLeading)(nil); errors.As(err, &standby) {
		code, detail.Leader, detail.NotApplied = codes.Unavailable, standby.Leader, true
		detail.Hint = presentable(errors.FlattenHints(standby.Cause))
	}
	for _, k := range kinds {
		if errors.Is(err, k.kind) {
			code, detail.NotApplied = k.code, k.notApplied
			break
		}
	}
	detail.NotApplied = detail.NotApplied && !errors.Is(err, errPartlyApplied)
	detail.Applied = errors.Is(err, coordinator.ErrNotStarted)
	if term, err := g.seat.Term(); code == codes.Aborted && err == nil {
		detail.Revision = uint64(term.View().Catalog.Header().Revision)
	}
	plain := status.New(code, presentable(err.Error()))
	if detailed, err := plain.WithDetails(detail); err == nil {
		return detailed.Err()
	}
	return plain.Err()
}

func presentable(text string) string {
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "..."
	}
	return strings.ToValidUTF8(text, "?")
}
