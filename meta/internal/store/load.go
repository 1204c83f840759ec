package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/metad/metad/catalog"
)

const (
	recordsPerPage = 4096
	partsPerPage   = 8
	maxLoadRounds  = 5
)

// Load finishes the write that an earlier leader left half applied, if any. Then it returns every
// record as of one revision, sorted by key.
//
// It may be called again at any time, for a backup say, and takes turns with Commit. A failure to
// read does not end the leadership.
func (l *Leadership) Load(ctx context.Context) ([]catalog.Record, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := within(ctx, l.ctx)
	defer cancel()
	records, err := l.load(ctx)
	return records, errors.Wrap(err, "loading the records")
}

func (l *Leadership) load(ctx context.Context) ([]catalog.Record, error) {
	if err := l.finishStaged(ctx); err != nil {
		return nil, err
	}
	for round := 1; ; round++ {
		records, err := l.snapshot(ctx)
		// A compaction can take the revision away between two pages.
		if !errors.Is(err, rpctypes.ErrCompacted) || round == maxLoadRounds {
			return records, err
		}
	}
}

// snapshot reads the records at a revision at which this leadership held.
func (l *Leadership) snapshot(ctx context.Context) ([]catalog.Record, error) {
	seat, err := l.store.readSeat(ctx)
	if err != nil {
		return nil, err
	}
	if l.check(seat); l.Err() != nil {
		return nil, l.Err()
	}
	records, counts, err := l.store.recordsAt(ctx, seat.revision)
	if err == nil {
		l.parts = counts
	}
	return records, err
}

func (s *Store) recordsAt(ctx context.Context, revision int64) ([]catalog.Record, partCounts, error) {
	pieces, err := s.scan(ctx, revision, partsPerPage, s.keys.under(partNames))
	if err != nil {
		return nil, nil, err
	}
	large, counts, err := joinParts(pieces)
	if err != nil {
		return nil, nil, err
	}
	records, err := s.scan(ctx, revision, recordsPerPage, s.keys.plainRecords()...)
	if err != nil {
		return nil, nil, err
	}
	if len(large) > 0 {
		records = append(records, large...)
		slices.SortFunc(records, func(a, b catalog.Record) int { return strings.Compare(a.Key, b.Key) })
	}
	return records, counts, nil
}

// scan returns the names and values in the spans, in order.
func (s *Store) scan(ctx context.Context, revision, pageSize int64, spans ...span) ([]catalog.Record, error) {
	var records []catalog.Record
	for _, rest := range spans {
		for {
			page, err := s.get(ctx, rest.start,
				clientv3.WithRange(rest.end), clientv3.WithRev(revision), clientv3.WithLimit(pageSize))
			if err != nil {
				return nil, err
			}
			for _, kv := range page.Kvs {
				records = append(records, catalog.Record{Key: s.keys.name(kv.Key), Value: kv.Value})
			}
			if !page.More {
				break
			}
			rest.start = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"
		}
	}
	return records, nil
}

// joinParts puts large records together from their parts, which come sorted by name.
func joinParts(pieces []catalog.Record) ([]catalog.Record, partCounts, error) {
	values, counts := map[string][][]byte{}, partCounts{}
	for _, piece := range pieces {
		p, ok := parsePart(piece.Key)
		if !ok {
			return nil, nil, errors.Newf("the key %q does not name a part of a record", piece.Key)
		}
		values[p.key] = append(values[p.key], piece.Value)
		counts[p.key] = p.count
	}
	var records []catalog.Record
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if len(values[key]) != counts[key] {
			return nil, nil, errors.Newf("the record %q has %d of its %d parts", key, len(values[key]), counts[key])
		}
		records = append(records, catalog.Record{Key: key, Value: slices.Concat(values[key]...)})
	}
	return records, counts, nil
}

// Get reads one record of up to 1 MiB, without leading. While a large write is half applied it may
// still give the value from before that write, so what matters must be checked again after Load.
func (s *Store) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	if err := checkRecordKey(key); err != nil {
		return nil, false, err
	}
	ctx, cancel := within(ctx, s.ctx)
	defer cancel()
	resp, err := s.txn(ctx, s.asking(), clientv3.OpTxn(nil, []clientv3.Op{
		clientv3.OpGet(s.keys.key(key)),
		clientv3.OpGet(s.keys.key(firstPartOf(key)), clientv3.WithPrefix(), clientv3.WithCountOnly()),
	}, nil))
	if err != nil {
		return nil, false, errors.Wrapf(err, "reading %q", key)
	}
	if kvs := resp.Responses[0].GetResponseRange().Kvs; len(kvs) > 0 {
		return kvs[0].Value, true, nil
	}
	if resp.Responses[1].GetResponseRange().Count > 0 {
		return nil, false, errors.Newf("the record %q is too large to read without leading", key)
	}
	return nil, false, nil
}
