// Package cli is the metad command line: its commands, flags and exit codes.
//
// Results go to standard output; progress, notes, warnings and errors go to
// standard error. Every error comes with a hint. The exit code is
//
//	0  success: a change has taken effect
//	1  a refusal or a failure
//	2  bad usage
//	3  a change whose outcome could not be learnt
//
// A crash ends the process by SIGABRT, so that it is taken for none of these.
//
// Each flag has a variable, METAD_DRY_RUN for --dry-run, and the command line
// wins over it. A secret is never a flag's value: it comes from a file or a variable.
//
// Commands come in families, such as jobCommands. A family holds only what its commands share, such as
// the console that they print to, and the remote by which they call the daemon.
//
// Commands decide nothing: the daemon checks graphs, names and limits, so that
// whatever a command can do, an RPC can.
package cli
