package store

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cockroachdb/errors"
)

// Every key is PREFIX//NAME. No prefix holds two slashes in a row, so the keys of /metad lie apart
// from those of /metad2 and /metad/other, whatever the records are called. The names are:
//
//	KEY               a record of up to maxPlainValue bytes, as it is
//	_part/KEY/I-of-N  one of the N parts of a larger record
//	_leader           the election key: the leader's address, held by its lease
//	_daemon/LEASE     a live daemon: the newest format that it reads, a space, and its address
//	_volunteer/ADDR   a standby that workers have just asked for the leader: its address
//	_sequence         empty; its version counts the leaders' transactions
//	_staged/I         a batch of a large write that has yet to be applied
//	_committed        present once the staged batches must be applied, and not dropped
const (
	reserved       = "_"
	partNames      = "_part/"
	leaderName     = "_leader"
	daemonNames    = "_daemon/"
	volunteerNames = "_volunteer/"
	sequenceName   = "_sequence"
	stagedNames    = "_staged/"
	committedName  = "_committed"

	defaultPrefix = "/metad"
	maxKeyBytes   = 4 << 10
)

// A keyspace is what every etcd key of one metad cluster starts with.
type keyspace string

func newKeyspace(prefix string) (keyspace, error) {
	if prefix == "" {
		prefix = defaultPrefix
	}
	if strings.Contains(prefix, "//") {
		return "", errors.Newf("the prefix %q has two slashes in a row", prefix)
	}
	if len(prefix) > maxKeyBytes {
		return "", errors.Newf("the prefix is longer than %d bytes", maxKeyBytes)
	}
	return keyspace(strings.TrimSuffix(prefix, "/") + "//"), nil
}

func (k keyspace) key(name string) string { return string(k) + name }

func (k keyspace) name(key []byte) string { return string(key[len(k):]) }

// A span is the etcd keys from start up to, but not including, end.
type span struct{ start, end string }

// under spans the names that start with the given text, whose last byte is not 0xff.
func (k keyspace) under(text string) span {
	start := k.key(text)
	end := []byte(start)
	end[len(end)-1]++
	return span{start, string(end)}
}

// plainRecords spans the names on either side of the reserved ones.
func (k keyspace) plainRecords() []span {
	all, own := k.under(""), k.under(reserved)
	return []span{{all.start, own.start}, {own.end, all.end}}
}

func checkRecordKey(key string) error {
	switch {
	case key == "":
		return errors.New("a record has no key")
	case len(key) > maxKeyBytes:
		return errors.Newf("the key that starts %q is longer than %d bytes", key[:64], maxKeyBytes)
	case strings.HasPrefix(key, reserved):
		return errors.Newf("the key %q starts with %q, which is reserved", key, reserved)
	}
	return nil
}

func stagedName(batch int) string { return fmt.Sprintf("%s%06d", stagedNames, batch) }

// A part is the index-th, from 1, of the count pieces of the record key.
type part struct {
	key          string
	index, count int
}

func (p part) name() string { return fmt.Sprintf("%s%06d-of-%06d", partsOf(p.key), p.index, p.count) }

// partsOf starts the names of a record's parts, and those of records whose keys continue its own.
func partsOf(key string) string { return partNames + key + "/" }

// firstPartOf starts the name of a record's first part.
func firstPartOf(key string) string { return partsOf(key) + "000001-of-" }

func parsePart(name string) (part, bool) {
	rest := strings.TrimPrefix(name, partNames)
	slash := strings.LastIndexByte(rest, '/')
	if slash < 0 {
		return part{}, false
	}
	index, count, _ := strings.Cut(rest[slash+1:], "-of-")
	p := part{key: rest[:slash]}
	p.index, _ = strconv.Atoi(index)
	p.count, _ = strconv.Atoi(count)
	return p, p.name() == name // a malformed number does not print back the same
}
