package store

import (
	"bytes"
	"encoding/gob"
	"slices"

	"github.com/cockroachdb/errors"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/metad/metad/catalog"
)

// These keep a transaction within etcd's default limits of 1.5 MiB and 128 operations. A nested
// transaction may have as many operations as its parent leaves unused, so 63 x 64 fit, and one more.
const (
	maxPlainValue = 1 << 20
	maxBatchBytes = 1<<20 + 1<<18
	editOverhead  = 24 // bytes of framing, at most
	nestWidth     = 64
	maxBatchEdits = 4000 // leaves room for the store's own operations
)

// An edit puts or deletes one etcd key. Staged batches are stored with these field names.
type edit struct {
	Name   string
	Value  []byte
	Delete bool
}

// A batch is as many edits as one transaction can take, or fewer.
type batch []edit

// partCounts gives the number of parts of each record that is too large to be stored plain.
type partCounts map[string]int

func checkWrite(w catalog.Write) error {
	seen := make(map[string]struct{}, len(w.Puts)+len(w.Deletes))
	check := func(key string) error {
		if _, twice := seen[key]; twice {
			return errors.Newf("the key %q appears twice", key)
		}
		seen[key] = struct{}{}
		return checkRecordKey(key)
	}
	for _, r := range w.Puts {
		if err := check(r.Key); err != nil {
			return err
		}
	}
	for _, key := range w.Deletes {
		if err := check(key); err != nil {
			return err
		}
	}
	return nil
}

// edits returns the edits that perform w, and brings the counts up to date with them.
func (c partCounts) edits(w catalog.Write) []edit {
	edits := make([]edit, 0, len(w.Puts)+len(w.Deletes))
	dropParts := func(key string) {
		for i := range c[key] {
			edits = append(edits, edit{Name: part{key, i + 1, c[key]}.name(), Delete: true})
		}
		delete(c, key)
	}
	for _, key := range w.Deletes {
		dropParts(key)
		edits = append(edits, edit{Name: key, Delete: true})
	}
	for _, r := range w.Puts {
		if len(r.Value) <= maxPlainValue {
			dropParts(r.Key)
			edits = append(edits, edit{Name: r.Key, Value: r.Value})
			continue
		}
		pieces := slices.Collect(slices.Chunk(r.Value, maxPlainValue))
		if c[r.Key] != len(pieces) { // otherwise the new parts overwrite the old
			dropParts(r.Key)
		}
		c[r.Key] = len(pieces)
		edits = append(edits, edit{Name: r.Key, Delete: true})
		for i, piece := range pieces {
			edits = append(edits, edit{Name: part{r.Key, i + 1, len(pieces)}.name(), Value: piece})
		}
	}
	return edits
}

// split cuts edits into batches. There is always at least one.
func (k keyspace) split(edits []edit) []batch {
	var batches []batch
	start, size := 0, 0
	for i, e := range edits {
		cost := len(k) + len(e.Name) + len(e.Value) + editOverhead
		if size+cost > maxBatchBytes || i-start == maxBatchEdits {
			batches = append(batches, edits[start:i])
			start, size = i, 0
		}
		size += cost
	}
	return append(batches, edits[start:])
}

func (k keyspace) op(e edit) clientv3.Op {
	if e.Delete {
		return clientv3.OpDelete(k.key(e.Name))
	}
	return clientv3.OpPut(k.key(e.Name), string(e.Value))
}

func (k keyspace) ops(b batch) []clientv3.Op {
	ops := make([]clientv3.Op, len(b))
	for i, e := range b {
		ops[i] = k.op(e)
	}
	return ops
}

// nest packs ops into at most nestWidth operations.
func nest(ops []clientv3.Op) []clientv3.Op {
	if len(ops) <= nestWidth {
		return ops
	}
	var nested []clientv3.Op
	for group := range slices.Chunk(ops, nestWidth) {
		nested = append(nested, clientv3.OpTxn(nil, group, nil))
	}
	return nested
}

func (b batch) encode() ([]byte, error) {
	var buf bytes.Buffer
	err := gob.NewEncoder(&buf).Encode(b)
	return buf.Bytes(), errors.Wrap(err, "encoding a batch")
}

func decodeBatch(data []byte) (batch, error) {
	var b batch
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&b)
	return b, err
}
