package sim

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/metad/metad/catalog"
)

// The store holds the catalog's records. A write lands whole, and only until the next leader loads.
type store struct {
	*world
	records map[string][]byte
	// catalog is what the records mean.
	catalog *catalog.Catalog
	// owner is the leader that the fence lets through. author is the last whose view it matched.
	owner, author *leader
	writes        int
	// held keeps writes from landing.
	held bool
}

func newStore(w *world) *store {
	return &store{world: w, records: map[string][]byte{}, catalog: catalog.New()}
}

// open fences off all other leaders, and gives this one the stored catalog.
func (s *store) open(l *leader) *catalog.Catalog {
	if difference := s.differenceFrom(s.catalog); difference != "" {
		s.audit.failf(storedForm, "the last leader's catalog is not what was stored: %s", difference)
	}
	loaded := s.load()
	s.owner, s.author, s.catalog = l, l, loaded.Clone()
	return loaded
}

func (s *store) load() *catalog.Catalog {
	records := make([]catalog.Record, 0, len(s.records))
	for key, value := range s.records {
		records = append(records, catalog.Record{Key: key, Value: value})
	}
	loaded, err := catalog.LoadRecords(records)
	if err != nil {
		s.audit.failf(storedForm, "the store does not load: %v", err)
		return catalog.New()
	}
	return loaded
}

// write stores a batch after a while. Its leader hears of that later still, or has its term ended.
func (s *store) write(l *leader, batch *catalog.Batch) {
	s.after(s.delay(ms, s.weather.slowWrite), func() { s.arrive(l, batch) })
	if s.strikes(s.weather.doubtfulWrite) {
		s.note("write of unknown outcome", l.name)
		s.after(s.upTo(2*ms), l.end)
	}
}

func (s *store) arrive(l *leader, batch *catalog.Batch) {
	switch {
	case s.held:
		s.after(10*ms, func() { s.arrive(l, batch) })
	case s.owner != l && s.cheat != unfencedStore:
		s.note("write fenced off", l.name)
		l.do(l.end)
	default:
		if l.ended {
			s.note("write landed after its term", l.name)
		}
		s.land(l, batch)
		s.after(s.delay(ms, s.weather.slowWrite), func() { l.stored(batch) })
	}
}

func (s *store) land(l *leader, batch *catalog.Batch) {
	write := batch.Write()
	for _, record := range write.Puts {
		s.records[record.Key] = record.Value
	}
	for _, key := range write.Deletes {
		delete(s.records, key)
	}
	s.writes++
	before := s.catalog
	if s.author == l {
		s.catalog = batch.Catalog() // open and the end of the run check that the records agree
	} else {
		s.catalog, s.author = s.load(), nil
	}
	if s.trace != nil {
		s.tracef("%s stored %d records and deleted %d", l.name, len(write.Puts), len(write.Deletes))
	}
	s.audit.written(l, before, s.catalog)
}

// differenceFrom names a record in which the store differs from a catalog written in one piece.
func (s *store) differenceFrom(c *catalog.Catalog) string {
	whole := catalog.New()
	whole.SetHeader(c.Header())
	for w := range c.Workers() {
		whole.PutWorker(w)
	}
	for j := range c.Jobs() {
		whole.PutJob(j)
	}
	for r := range c.Receipts() {
		whole.PutReceipt(r)
	}
	for savepoint := range c.Savepoints() {
		whole.PutSavepoint(savepoint)
	}
	left := maps.Clone(s.records)
	for _, record := range whole.Seal().Write().Puts {
		if value, found := left[record.Key]; !found || !bytes.Equal(value, record.Value) {
			return record.Key + " differs"
		}
		delete(left, record.Key)
	}
	// Events, backups and tombstones cannot be put as they are, so they are counted. Pinned tombstones cannot even be seen.
	want := len(slices.Collect(c.Events(0))) + len(c.Backups()) + len(c.Tombstones())
	if mayPin := c.Header().HadSavepoints || len(c.Backups()) > 0; len(left) < want || len(left) > want && !mayPin {
		return fmt.Sprintf("want %d events, backups and tombstones, but there is %s", want, strings.Join(slices.Sorted(maps.Keys(left)), " "))
	}
	return ""
}
