// Package release tests that what was released works with this tree: its commands and compute nodes
// against today's daemon, and a running cluster of it as it is upgraded in place.
//
// The released binary is built from the repository's history: see harness.Released.
// testdata/go-api.zip is the release's exported Go API, which .ci/run holds this tree against.
// docs/storage.md says how to renew both at a release.
package release
