// Package backup is the backup file, and what restoring one does to its records.
//
// A file holds every record of a store as it was stored, so it knows no kinds of record, and its
// layout does not change with the store's format:
//
//	"metad backup 1\n"
//	8 bytes        when it was taken, in nanoseconds since 1970, little-endian
//	per record     the key, then the value, each after its length as a varint; keys ascend
//	32 bytes       the SHA-256 of all that comes before
//
// [Read] accepts only what [File.Encode] gives. [Save] replaces a file atomically, and only its owner
// may read it. [Revive] makes a backup's catalog safe to lead again.
package backup
