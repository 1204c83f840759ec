package catalog

import "github.com/cockroachdb/errors"

// The kinds of refusal. Each tells the caller what could make the request succeed; test for them
// with errors.Is from github.com/cockroachdb/errors. A refused request has changed nothing.
var (
	ErrInvalid   = errors.New("invalid request")
	ErrNotFound  = errors.New("not found")
	ErrExists    = errors.New("already exists")
	ErrForbidden = errors.New("forbidden by the cluster's state")
	ErrNoRoom    = errors.New("no room")
	ErrStale     = errors.New("stale revision")
	ErrRetry     = errors.New("try again")
)

// Refuse returns an error of the given kind, with a hint that tells people the way out.
func Refuse(kind error, hint, format string, args ...any) error {
	err := errors.Mark(errors.NewWithDepthf(1, format, args...), kind)
	if hint == "" {
		return err
	}
	return errors.WithHint(err, hint)
}
