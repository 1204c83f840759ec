package main

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
)

const (
	timedRate, timedKeys = 5000, 10_000
	// fillMark begins each key of a fill, and no timed one.
	fillMark = 'f'
)

// timed is a source of one split. It gives a fill of keys as fast as they are taken, each once. Then it
// gives a steady stream, in which record i has the key i modulo timedKeys and is due at a known time.
type timed struct {
	// Fill is how many keys come first. Each has at least Padding random bytes, which do not compress.
	Fill, Padding int64
	// Began is when record 0 of the stream is due, in Unix nanoseconds.
	Began int64
}

func newTimed(config []byte) (engine.Source, error) {
	var t timed
	return &t, json.Unmarshal(config, &t)
}

func (t timed) due(record int64) time.Time {
	return time.Unix(0, t.Began).Add(time.Duration(record) * time.Second / timedRate)
}

func (*timed) List(context.Context, []byte, int) (compute.Listing, error) {
	return compute.Listing{Splits: []compute.Split{{ID: "all", Endless: true}}}, nil
}

func (t *timed) Open(_ string, _ []byte, offset int64) (engine.Reader, error) {
	return &timedReader{timed: *t, next: offset, random: rand.NewChaCha8([32]byte{})}, nil
}

type timedReader struct {
	timed
	next   int64
	random *rand.ChaCha8
	key    []byte
}

func (r *timedReader) Read(limit int, emit func([]byte)) (int64, error) {
	padding := make([]byte, r.Padding/2)
	for now := time.Now(); limit > 0; limit, r.next = limit-1, r.next+1 {
		switch record := r.next - r.Fill; {
		case record < 0:
			_, _ = r.random.Read(padding) // It cannot fail.
			r.key = hex.AppendEncode(strconv.AppendInt(append(r.key[:0], fillMark), r.next, 10), padding)
		case r.due(record).After(now):
			return r.next, nil
		default:
			r.key = strconv.AppendInt(r.key[:0], record%timedKeys, 10)
		}
		emit(r.key)
	}
	return r.next, nil
}

func (*timedReader) Endless() bool { return true }
func (*timedReader) Close()        {}

// Arrivals is what a sink has taken of the steady stream in some period.
type Arrivals struct {
	Records int
	// Worst is the longest that any took from when it was due until it first arrived.
	Worst time.Duration
}

// stopwatch times the steady stream at the sink of its count. A key and its count tell which record it is.
type stopwatch struct {
	source timed

	mu     sync.Mutex
	counts [timedKeys]int64 // The highest so far. A record that is replayed after a restart has arrived before.
	period Arrivals
}

func (s *stopwatch) tap(record []byte) {
	if record[0] == fillMark {
		return
	}
	keyText, countText, _ := strings.Cut(string(record), "\t")
	key, _ := strconv.ParseInt(keyText, 10, 64)
	count, _ := strconv.ParseInt(countText, 10, 64)
	late := time.Since(s.source.due((count-1)*timedKeys + key))

	s.mu.Lock()
	defer s.mu.Unlock()
	if count > s.counts[key] {
		s.counts[key], s.period = count, Arrivals{Records: s.period.Records + 1, Worst: max(s.period.Worst, late)}
	}
}

func (s *stopwatch) take() (period Arrivals) {
	s.mu.Lock()
	defer s.mu.Unlock()
	period, s.period = s.period, Arrivals{}
	return period
}
