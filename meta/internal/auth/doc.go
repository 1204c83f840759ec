// Package auth decides who may connect to a daemon, and what they may call.
//
// A caller's bearer token gives it a role: reader, worker, backup or admin. All may read, and an
// admin may do all. One table gives each RPC the role that it takes, and an RPC that the table
// lacks is closed to all. Checker.Require makes every decision, for gRPC and HTTP alike. It needs only
// a call's headers, so a refused caller's message is never read.
//
// Tokens are kept as digests and compared in constant time. No error quotes one, or any part of
// their file. A daemon with no such file takes every caller for an admin.
//
// TLS is apart from roles: a client certificate lets a caller connect, and says no more.
package auth
