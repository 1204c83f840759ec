package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"google.golang.org/grpc/grpclog"
)

// processCommands run a daemon, a compute node or a playground until it is stopped.
type processCommands struct {
	*console
	daemon   *remote
	security *security
}

// ownAddress is the hint for --addr, given to a command that is itself the daemon.
const ownAddress = "Its own address is --listen."

// abortOnCrash makes a panic, or a lack of memory, end the process by SIGABRT. Go would exit with 2,
// which here means bad usage, and a supervisor does not restart after that.
func abortOnCrash() { debug.SetTraceback("crash") }

// hushGRPC keeps gRPC's own lines out of standard error, unless its variable asks for them. They are
// in a format of their own, and tell of such things as a browser that has left a page.
func hushGRPC() {
	if os.Getenv("GRPC_GO_LOG_SEVERITY_LEVEL") == "" {
		grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	}
}

// untilSignal returns a context that Ctrl-C or SIGTERM ends. A second signal
// kills the process, should shutting down hang.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
