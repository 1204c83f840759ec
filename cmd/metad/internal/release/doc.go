// Command release builds metad's archives. It needs only Go. From the repository's root:
//
//	go run ./cmd/metad/internal/release [-out DIR] VERSION [OS/ARCH...]
//
// For each platform, by default Linux and macOS on amd64 and arm64, it writes
// metad_VERSION_OS_ARCH.tar.gz, which holds one binary that was built without cgo and that
// reports VERSION. SHA256SUMS lists the archives, in the form that sha256sum -c reads.
//
// The archives hold no time, owner or path, so the same source and Go give the same bytes.
package main
