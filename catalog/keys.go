package catalog

import (
	"crypto/sha256"
	"fmt"
	"net/url"

	"github.com/metad/metad/workerslot"
)

const (
	// Format is the number of the stored form that this package reads and writes.
	Format = 2
	// FormatKey is the key of the record that holds a store's format number, in decimal.
	FormatKey = "format"
)

// The other keys, each with the message that it holds. Numbers are padded, so that they sort.
//
//	header               Header
//	worker/WORKER        Worker
//	job/JOB              Job
//	commit/JOB           Commit
//	config/FRAGMENT      Config
//	layout/FRAGMENT      Layout
//	source/FRAGMENT      Source
//	split/FRAGMENT/ID    Split
//	event/SEQUENCE       Event
//	receipt/ID           Receipt
//	tombstone/FRAGMENT   Tombstone
//	savepoint/NAME       Savepoint
//	backup/SEQUENCE      Backup
//
// No key is ever parsed. A record that is found by listing has its id in its value too.
const (
	headerKey     = "header"
	workerKeys    = "worker/"
	jobKeys       = "job/"
	eventKeys     = "event/"
	receiptKeys   = "receipt/"
	tombstoneKeys = "tombstone/"
	savepointKeys = "savepoint/"
	backupKeys    = "backup/"
)

func workerKey(id workerslot.WorkerID) string  { return numbered(workerKeys, id) }
func jobKey(id JobID) string                   { return numbered(jobKeys, id) }
func commitKey(id JobID) string                { return numbered("commit/", id) }
func configKey(id FragmentID) string           { return numbered("config/", id) }
func layoutKey(id FragmentID) string           { return numbered("layout/", id) }
func sourceKey(id FragmentID) string           { return numbered("source/", id) }
func splitKeys(id FragmentID) string           { return numbered("split/", id) + "/" }
func splitKey(f FragmentID, id SplitID) string { return splitKeys(f) + escaped(id) }
func eventKey(sequence uint64) string          { return fmt.Sprintf("%s%020d", eventKeys, sequence) }
func receiptKey(id RequestID) string           { return receiptKeys + escaped(id) }
func tombstoneKey(id FragmentID) string        { return numbered(tombstoneKeys, id) }
func savepointKey(name string) string          { return savepointKeys + escaped(name) }
func backupKey(sequence uint64) string         { return fmt.Sprintf("%s%020d", backupKeys, sequence) }

func numbered[ID ~uint32](prefix string, id ID) string {
	return fmt.Sprintf("%s%010d", prefix, uint32(id))
}

// escaped turns any bytes into short, printable text that no other id gives.
func escaped[ID ~string](id ID) string {
	const longest = 200
	text := url.PathEscape(string(id))
	if len(text) <= longest {
		return text
	}
	return fmt.Sprintf("%s#%x", text[:longest], sha256.Sum256([]byte(id)))
}
