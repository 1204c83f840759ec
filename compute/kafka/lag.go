package kafka

import (
	"context"
	"strconv"
	"time"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
)

// endInterval is how often a fetcher that waits for its reader asks where the log ends.
const endInterval = time.Second

var _ engine.LagSource = source{}

// LagUnit implements engine.LagSource.
func (source) LagUnit() compute.LagUnit { return compute.LagMessages }

// Lag implements engine.LagSource. As with Kafka's own tools, it counts offsets, so transactions' markers too.
func (s source) Lag(id string, _ []byte, offset int64) (uint64, bool) {
	end, known := s.ends.Load(id)
	if !known {
		return 0, false
	}
	return uint64(max(end.(int64)-offset, 0)), true
}

func (f *fetcher) noteEnd(end int64) { f.ends.Store(strconv.Itoa(int(f.partition)), end) }

func (f *fetcher) forgetEnd() { f.ends.Delete(strconv.Itoa(int(f.partition))) }

// askEnd keeps the lag true under back-pressure, when there is no fetch to bring the log's end.
func (f *fetcher) askEnd(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, endInterval)
	defer cancel()
	if end, err := f.latestOffset(ctx); err == nil {
		f.noteEnd(end)
	} else {
		f.forgetEnd()
	}
}

// latestOffset looks for the leader anew, since it may have changed during a long wait.
func (f *fetcher) latestOffset(ctx context.Context) (int64, error) {
	topic, err := describeTopic(ctx, f.client, f.Topic)
	if err != nil {
		return 0, err
	}
	l, err := leaderOf(f.client, f.Topic, topic, f.partition)
	if err != nil {
		return 0, err
	}
	return l.offset(ctx, latest)
}
