package cli

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/api/client"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitUnknown = 3
)

var errUsage = errors.New("bad usage")

func usagef(format string, args ...any) error {
	return errors.Mark(errors.Newf(format, args...), errUsage)
}

// report tells the user the cause of err and the way out, and returns the exit code.
func (a *app) report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code, message, hints := exitFailure, err.Error(), errors.GetAllHints(err)
	switch {
	case !a.parsed || errors.Is(err, errUsage):
		code = exitUsage
	case errors.Is(err, client.ErrUnknownOutcome) && a.daemon.requestID != "":
		code = exitUnknown
		hints = []string{
			client.Detail(err).GetHint(),
			fmt.Sprintf("Run the same command again with --request-id %s: it is applied once at most.", a.daemon.requestID),
		}
	case errors.Is(err, client.ErrUnknownOutcome):
		code = exitUnknown
	case errors.Is(err, context.Canceled):
		message, hints = "interrupted", []string{"Nothing was undone. Run the command again to go on."}
	case status.Code(err) == codes.Unimplemented && len(hints) == 0:
		hints = []string{"Check that --addr leads to a metad daemon, of this release or a later one."}
	case status.Code(err) == codes.Unavailable && strings.Contains(message, "HTTP/1.1 header"):
		hints = []string{"That port speaks HTTP. Give --addr the daemon's --listen address, not its --http."}
	case status.Code(err) == codes.Unavailable && client.Detail(err) == nil:
		hints = []string{"Start a daemon with 'metad serve' or 'metad playground', or point --addr at one that runs."}
	}
	if code == exitUsage || len(hints) == 0 {
		hints = append(hints, fmt.Sprintf("See '%s --help'.", cmd.CommandPath()))
	}

	a.console.diag.EndProgress()
	a.console.diag.Linef("error: %s", message)
	for _, hint := range hints {
		for line := range strings.Lines(hint) {
			a.console.diag.Linef("hint: %s", sentence(strings.TrimSuffix(line, "\n")))
		}
	}
	return code
}

var (
	startsWithWord = regexp.MustCompile(`^[a-z]+(?:[ ,:]|$)`)
	startsWithName = regexp.MustCompile(`^(?:metad|etcd)\b`)
	// A full stop after a command or a plan would be copied with it.
	needsNoStop = regexp.MustCompile(`[.?\]]$|: metad [^:;,]*$`)
)

// sentence makes the daemon's hints, which are phrases, read like our own.
func sentence(hint string) string {
	if startsWithWord.MatchString(hint) && !startsWithName.MatchString(hint) {
		hint = strings.ToUpper(hint[:1]) + hint[1:]
	}
	if !needsNoStop.MatchString(hint) {
		hint += "."
	}
	return hint
}
