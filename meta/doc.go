// Package meta runs a metad daemon inside the calling process.
//
// A daemon opens its store, which is an embedded etcd unless Config.Etcd names another, and stands
// for election. While it leads, it serves the gRPC API of package metadv1. While it does not, it
// answers every gRPC call with UNAVAILABLE and the leader's address, and passes HTTP calls on to the
// leader. It stands again whenever a term ends, and stops by itself only if the store holds something that it cannot read.
//
// Backup saves a running cluster's records. Restore, Migrate and Import work on a store with no daemon.
//
// Importing this package changes no setting of the program's, but its libraries register themselves: gzip with
// gRPC, etcd's metrics with Prometheus's default registry, and /debug/vars, /debug/requests and /debug/events
// with http.DefaultServeMux. A program that serves that mux exposes them; the daemon does not serve it. The
// first embedded store lowers etcd's wal.SegmentSizeBytes to 4 MiB, unless the program has set it.
//
// The decisions are made in package coordinator. Under internal/, the driver performs them, the
// store keeps them, the server speaks gRPC, web and metrics speak HTTP, and auth says who may call.
package meta
