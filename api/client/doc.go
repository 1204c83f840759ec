// Package client calls metad from Go, and hides which daemon leads.
//
// A [Client] has the generated gRPC stubs as fields. Calls made through them:
//
//   - find the leader from any daemon's address, and follow it when it changes;
//   - leave a daemon that is dead or frozen within about three seconds, but wait
//     for as long as it takes for one that is only slow;
//   - get a request id if they have none, and keep it through every retry, so
//     that a change is applied once;
//   - are retried while the answer is UNAVAILABLE: for 15 seconds, or for less
//     than two if no daemon has ever answered this client, and each refuses it;
//   - fail at once if each daemon refuses the client's [Credentials].
//
// A failed call's error has a gRPC status, and a hint that
// github.com/cockroachdb/errors can read. Unless it is [ErrUnknownOutcome], the
// call changed nothing.
//
// A stub's stream opens at its first Recv, and is retried only until its first
// message. The Client's own methods go further: listings start again if they
// break, and watches resume on the next leader. A [MappingCache] tells which
// worker has a key without any call. All are safe for concurrent use.
package client
