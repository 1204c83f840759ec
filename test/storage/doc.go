// Package storage tests that what users stored is kept: backup, restore, the import of a RisingWave
// store, and a frozen store of each format. Its commands are the real binary's.
//
// testdata/formatN.zip is an embedded store in that format with a backup of it, the reference engine's
// state and files, and what a daemon showed of it. Every later build must open and resume it.
// Tests in package meta require that the newest uses every stored field, and that its receipts answer retries.
// testdata/api.binpb is the API that .ci/run holds later ones against. docs/storage.md says how to make them anew.
//
// Once a release has written a format, its frozen store must never be made anew.
package storage
