package exchange

import (
	"math"
	"time"

	"github.com/metad/metad/compute/engine/internal/enginepb"
)

const (
	// drainTime is about how long the records in flight on a link take to process. A barrier waits
	// that long on each link that has back-pressure.
	drainTime = 100 * time.Millisecond
	// firstRecords is the window of a link whose speed is not known yet. It doubles with each round trip.
	firstRecords = 6
	// maxBytes bounds the memory of a link that is fast.
	maxBytes = 512 << 10
	// releasedWindow is the window, in bytes, of every link to or from a node of the first release.
	releasedWindow = 128 << 10
	// unlimited is a number of records that no window reaches, and that can be summed.
	unlimited = 1 << 24
)

// A window decides how much a link may have unacknowledged: about what it has had acknowledged in the
// last drainTime. So it follows the slowest operator downstream, however many lie between.
type window struct {
	// recent counts the acknowledged records, each the less the longer ago that was.
	recent float64
	at     time.Time
	// transit is the shortest round trip so far, less the time at the receiver. A distant peer needs that on top.
	transit time.Duration
	// released says that the receiver is of the first release, which acknowledges too seldom for a small window.
	released bool

	flight   []sentFrame
	records  int // In flight.
	bytes    int
	awaited  int // The frames in flight that ask for an acknowledgement.
	unmarked int // The records since the last such frame.
}

type sentFrame struct {
	records, cost int
	awaited       bool
	at            time.Time
}

func newWindow() window { return window{recent: firstRecords} }

// limit is the window in records. The root lets a link with a small share of a slow actor gain on the others.
func (w *window) limit() int {
	if w.released {
		return unlimited
	}
	return int(min(math.Ceil(w.recent+math.Sqrt(w.recent)), unlimited))
}

// full is never true unless an acknowledgement will come.
func (w *window) full() bool {
	if w.released {
		return w.bytes >= releasedWindow
	}
	return w.bytes >= maxBytes || w.awaited > 0 && w.records >= w.limit()
}

// add counts a frame as sent, and marks it as awaited once in each quarter of the window, and when that is full.
func (w *window) add(frame *enginepb.Frame, records int, now time.Time) {
	w.records, w.bytes, w.unmarked = w.records+records, w.bytes+cost(frame), w.unmarked+records
	if limit := w.limit(); records > 0 && (4*w.unmarked >= limit || w.records >= limit) {
		frame.Awaited, w.awaited, w.unmarked = true, w.awaited+1, 0
	}
	w.flight = append(w.flight, sentFrame{records: records, cost: cost(frame), awaited: frame.GetAwaited(), at: now})
}

// acknowledge takes the oldest frames off. The last of them spent some time at the receiver.
func (w *window) acknowledge(frames int, held time.Duration, now time.Time) {
	if frames == 0 {
		return
	}
	records := 0
	for _, f := range w.flight[:frames] {
		if records, w.bytes = records+f.records, w.bytes-f.cost; f.awaited {
			w.awaited--
		}
	}
	if transit := max(now.Sub(w.flight[frames-1].at)-held, 1); w.transit == 0 || transit < w.transit {
		w.transit = transit
	}
	// The records were processed at some time since the last acknowledgement, so they have faded in part already.
	fading, weight := 1.0, 1.0
	if age := now.Sub(w.at).Seconds() / (drainTime + 2*w.transit).Seconds(); !w.at.IsZero() && age > 0 {
		fading, weight = math.Exp(-age), -math.Expm1(-age)/age
	}
	w.recent, w.at = max(fading*w.recent+weight*float64(records), 1), now
	w.flight, w.records = w.flight[frames:], w.records-records
}

// cost is about the memory that a frame takes. An empty one takes some too.
func cost(frame *enginepb.Frame) int { return len(frame.GetRecords()) + 64 }
