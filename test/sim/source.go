package sim

import (
	"fmt"
	"math"
	"strconv"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// endless is the number of records in a split that never finishes.
const endless = math.MaxInt

// A source is the outside system that a fragment reads. Its listing is a log, and a cursor an index.
type source struct {
	log     []entry
	records map[string]int // by split
	// follow keeps the listing open at the end of the log.
	follow bool
	// hasty readers say that they are hungry as soon as they have splits.
	hasty bool
	// mute leaves every listing unanswered.
	mute     bool
	listings int
}

// An entry lists a split or withdraws one. With neither, it is a gap that ends a batch early.
type entry struct {
	split     protocol.Split
	withdrawn string
}

// newSource returns an empty source, and a fragment that reads it.
func (w *world) newSource(name string) (*source, *metadv1.FragmentSpec) {
	s, key := &source{records: map[string]int{}}, fmt.Sprint("source", w.nextSerial())
	w.sources[key] = s
	return s, &metadv1.FragmentSpec{Name: name, Source: true, Config: []byte(key)}
}

func (s *source) add(split protocol.Split, records int) {
	split.Endless, s.records[split.ID] = records == endless, records
	s.log = append(s.log, entry{split: split})
}

func (s *source) addMany(splits, records int) {
	for range splits {
		s.add(protocol.Split{ID: fmt.Sprint("s", len(s.log))}, records)
	}
}

func (s *source) list(cursor []byte, limit int) protocol.Listing {
	at, _ := strconv.Atoi(string(cursor)) // the first cursor is empty
	listing := protocol.Listing{Endless: s.follow}
	for at < len(s.log) && len(listing.Splits) < limit {
		e := s.log[at]
		if at++; e.split.ID == "" {
			if e.withdrawn != "" {
				listing.Withdrawn = []string{e.withdrawn}
			}
			break
		}
		listing.Splits = append(listing.Splits, e.split)
	}
	listing.Cursor, listing.More = []byte(strconv.Itoa(at)), s.follow || at < len(s.log)
	return listing
}

// wanted returns the splits that the log, read to its end, leaves listed.
func (s *source) wanted() (splits []string) {
	last := make(map[string]int, len(s.records))
	for i, e := range s.log {
		last[e.split.ID+e.withdrawn] = i
	}
	for i, e := range s.log {
		if id := e.split.ID; id != "" && last[id] == i {
			splits = append(splits, id)
		}
	}
	return splits
}
