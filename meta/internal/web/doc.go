// Package web is the daemon's HTTP face: the API as JSON under /v1, the dashboard, the probes, and
// the place of /metrics.
//
// It answers no API call itself. The gateway turns each into a call to the daemon's own gRPC server,
// over a connection in memory, with the Authorization header as metadata. So whatever that server
// checks, it checks for HTTP too. The dashboard is a client of those routes like any other.
//
// A page from another origin cannot drive the daemon. Its calls are refused by their Origin, and if
// it points its own name at the daemon's address, by their Host. The dashboard may load nothing from
// elsewhere, may not be framed, and may not turn a string into markup: its policy has the browser
// see to all three.
//
// A request is bounded in size and in the time that it takes to arrive, and a client that stops
// reading is cut off. Every refusal has one shape, that of failure in json.go.
package web
