// Package server speaks the gRPC API.
//
// A request for a change goes to the coordinator as it is. Reads are answered from the leader's
// latest view, so each answer is from one revision, and large ones are cut into messages that a
// client with default limits can take. Handlers return ordinary errors; status.go is the one place
// that turns them into statuses. The guard checks a caller's role before any of its request is read.
// A panic in a handler fails that call alone.
package server
