// Package api tests what a caller sees over gRPC, against the real daemon and real compute nodes in
// the test's own process.
//
// Where results matter, the nodes run the reference engine. Where only the control plane does, they
// run an engine that does nothing, on the same library. When the tests have ended, so must every
// goroutine that a daemon, a node or a client has started.
package api
