// Package security tests, against a real daemon, who may connect, what each role may call, what
// readers and logs are shown, and where a job's paths may lead. The flags for all that are tested by
// the scripts in test/cli.
//
// Everything stays on loopback. A test of a remote address dials its own daemon under another name.
package security
