package catalog

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/tidwall/btree"
)

// Write returns the records that the batch changes, in key order. Equal changes give equal bytes.
// The first batch of a new catalog that changes anything also has the format and the header.
func (b *Batch) Write() Write {
	var w Write
	before, after := b.before, b.after
	if after.stored && !before.stored {
		w.put(FormatKey, []byte(strconv.Itoa(Format)))
		w.put(headerKey, encodeHeader(&after.header))
	} else if before.header != after.header {
		w.put(headerKey, encodeHeader(&after.header))
	}
	for id := range b.touched.workers {
		diff(&w, workerKey(id), before.Worker(id), after.Worker(id), encodeWorker)
	}
	for id := range b.touched.jobs {
		w.diffJob(id, before.Job(id), after.Job(id))
	}
	for id := range b.touched.checkpoints {
		if _, done := b.touched.jobs[id]; !done {
			diff(&w, commitKey(id), before.Job(id), after.Job(id), encodeCommit)
		}
	}
	b.diffHistory(&w)
	b.diffRetained(&w)
	slices.SortFunc(w.Puts, compareKeys)
	slices.Sort(w.Deletes)
	return w
}

func (b *Batch) diffHistory(w *Write) {
	before, after := b.before, b.after
	for sequence := range b.touched.events {
		diff(w, eventKey(sequence), find(before.events, sequence), find(after.events, sequence), encodeEvent)
	}
	for id := range b.touched.receipts {
		diff(w, receiptKey(id), before.Receipt(id), after.Receipt(id), encodeReceipt)
	}
	for id := range b.touched.tombstones {
		encode := func(t *tombstone) []byte { return encodeTombstone(id, t) }
		diff(w, tombstoneKey(id), find(before.tombstones, id), find(after.tombstones, id), encode)
	}
}

func find[K cmp.Ordered, V any](m *btree.Map[K, V], key K) *V {
	if value, ok := m.Get(key); ok {
		return &value
	}
	return nil
}

func (w *Write) put(key string, value []byte) { w.Puts = append(w.Puts, Record{key, value}) }

// diff adds what takes one record from before to after. Nil is no record.
func diff[T any](w *Write, key string, before, after *T, encode func(*T) []byte) {
	switch {
	case before == after:
	case after == nil:
		w.Deletes = append(w.Deletes, key)
	default:
		if value := encode(after); before == nil || !bytes.Equal(value, encode(before)) {
			w.put(key, value)
		}
	}
}

func (w *Write) diffJob(id JobID, before, after *Job) {
	diff(w, jobKey(id), before, after, encodeJob)
	diff(w, commitKey(id), before, after, encodeCommit)
	before, after = cmp.Or(before, &Job{}), cmp.Or(after, &Job{})
	for _, f := range after.Fragments {
		w.diffFragment(f.ID, before.Fragment(f.ID), f)
	}
	for _, f := range before.Fragments {
		if after.Fragment(f.ID) == nil {
			w.diffFragment(f.ID, f, nil)
		}
	}
}

func (w *Write) diffFragment(id FragmentID, before, after *Fragment) {
	if before == after {
		return
	}
	if before == nil || after == nil || before.Config != after.Config { // spares encoding a large one
		diff(w, configKey(id), before, after, encodeConfig)
	}
	before, after = cmp.Or(before, &Fragment{}), cmp.Or(after, &Fragment{})
	diff(w, layoutKey(id), before.Layout, after.Layout, encodeLayout)
	if before.Source != after.Source {
		diff(w, sourceKey(id), before.Source, after.Source, encodeSource)
		w.diffSplits(id, cmp.Or(before.Source, &Source{}).Splits, cmp.Or(after.Source, &Source{}).Splits)
	}
}

// diffSplits walks both lists at once, in id order.
func (w *Write) diffSplits(id FragmentID, before, after []Split) {
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].ID < after[0].ID:
			w.Deletes = append(w.Deletes, splitKey(id, before[0].ID))
			before = before[1:]
		case len(before) == 0 || after[0].ID < before[0].ID:
			w.put(splitKey(id, after[0].ID), encodeSplit(&after[0]))
			after = after[1:]
		default:
			if before[0] != after[0] {
				w.put(splitKey(id, after[0].ID), encodeSplit(&after[0]))
			}
			before, after = before[1:], after[1:]
		}
	}
}
