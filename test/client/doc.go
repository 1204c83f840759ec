// Package client tests api/client against real daemons, a real etcd and the
// reference engine, all in the test's process. The tests are here because api/
// may not import meta/.
//
// Faults are made between the client and the daemon: by a proxy that freezes,
// and by interceptors that lose a reply or cut a stream.
package client
