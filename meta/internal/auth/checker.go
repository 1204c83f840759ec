package auth

import (
	"log/slog"
	"sync/atomic"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/status"
)

const (
	// After a burst of refusals, only so many a second are logged: a stranger must not be able to fill the disk.
	refusalBurst, refusalsPerSecond = 10, 1
	// maxLogged bounds a text that the caller chooses.
	maxLogged = 200
)

// A Checker lets calls in by their tokens, and logs those that it refuses. It is safe for concurrent use.
type Checker struct {
	tokens func() Tokens
	log    *slog.Logger
	limit  *rate.Limiter
	// unlogged counts the refusals since the last one that was logged.
	unlogged atomic.Int64
}

// NewChecker takes what gives the current tokens. If that is nil, every caller is an admin.
func NewChecker(tokens func() Tokens, log *slog.Logger) *Checker {
	if tokens == nil {
		tokens = func() Tokens { return nil }
	}
	return &Checker{tokens: tokens, log: log, limit: rate.NewLimiter(refusalsPerSecond, refusalBurst)}
}

// A Call is what is known of one before its message is read.
type Call struct {
	// Target is its method or path, and From the address that it came from.
	Target, From string
	// Authorization has the values of that header.
	Authorization []string
}

// Require returns the caller's name if the call has the role, and otherwise a gRPC status: UNAUTHENTICATED or
// PERMISSION_DENIED.
func (c *Checker) Require(need Role, call Call) (caller string, err error) {
	caller, err = c.tokens().require(need, call.Authorization)
	switch {
	case err == nil:
	case c.limit.Allow():
		c.log.Warn("refused a call", "call", call.Target[:min(len(call.Target), maxLogged)], "from", call.From, "caller", caller,
			"cause", status.Convert(err).Message(), "unlogged_before", c.unlogged.Swap(0))
	default:
		c.unlogged.Add(1)
	}
	return caller, err
}
