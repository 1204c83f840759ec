// Package storage tests that what users stored is kept: backup, restore, the import of a RisingWave
// store, and a frozen store of each format. Its commands are the real binary's.
//
// testdata/format1.zip is an embedded store in format 1 with a backup of it, the reference engine's
// state and files, and what a daemon showed of it. Every later build must open and resume it.
// Tests in package meta require that it uses every stored field, and that its receipts answer retries.
// testdata/api.binpb is the API that .ci/run holds later ones against. To make them anew:
//
//	go test ./test/storage -run TestFreeze -freeze
//	buf build api --exclude-source-info -o test/storage/testdata/api.binpb
//
// Once a release has written a format, its frozen store must never be made anew.
package storage
