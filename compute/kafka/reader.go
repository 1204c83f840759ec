package kafka

import (
	"context"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/metad/metad/compute/engine"
)

// locateWait is how long a new reader may hold up a barrier, to learn its partition's first offset.
const locateWait = time.Second

// reader hands out what its fetcher has brought.
type reader struct {
	batches <-chan batch // Closed when the fetcher has ended.
	err     error        // Why it ended.
	stop    context.CancelFunc
	opened  time.Time

	// current has the messages that have yet to be emitted.
	current batch
}

func (s source) Open(id string, data []byte, offset int64) (engine.Reader, error) {
	return s.Resume(id, data, engine.Position{Offset: offset})
}

// Resume implements engine.ResumableSource.
func (s source) Resume(id string, data []byte, from engine.Position) (engine.ResumableReader, error) {
	split, err := decodeSplitData(data)
	if err != nil {
		return nil, err
	}
	partition, err := strconv.ParseInt(id, 10, 32)
	if err != nil || split.topic != s.Topic {
		return nil, errors.Newf("the split is not a partition of topic %s; a job cannot change its topic", s.Topic)
	}
	at, err := decodePosition(from)
	if err != nil {
		return nil, err
	}
	if from == (engine.Position{}) {
		at = split.first
	}
	client, err := s.connect()
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	batches := make(chan batch, 1)
	r := &reader{batches: batches, stop: stop, opened: time.Now(), current: batch{next: at}}
	f := &fetcher{source: s, client: client, partition: int32(partition), batches: batches, at: at}
	go func() {
		defer close(batches)
		defer client.Close()
		r.err = errors.Wrapf(f.run(ctx), "topic %s, partition %d", s.Topic, partition)
	}()
	if s.ReadKeys {
		return keyedReader{r}, nil
	}
	return r, nil
}

// A keyedReader is a reader that the engine takes keys from.
type keyedReader struct{ *reader }

func (r keyedReader) ReadKeyed(limit int, emit func(key, value []byte)) (int64, error) {
	return r.read(limit, func(message *kgo.Record) {
		if message.Key == nil {
			emit(message.Value, message.Value)
		} else {
			emit(message.Key, message.Value)
		}
	})
}

func (r *reader) Read(limit int, emit func([]byte)) (int64, error) {
	return r.read(limit, func(message *kgo.Record) { emit(message.Value) })
}

func (r *reader) read(limit int, emit func(*kgo.Record)) (int64, error) {
	alive := r.refill()
	for ; limit > 0 && len(r.current.messages) > 0; limit-- {
		emit(r.current.messages[0])
		r.current.messages = r.current.messages[1:]
		r.refill()
	}
	if !alive {
		return 0, r.err
	}
	return r.position().offset, nil
}

// refill takes the batches that are at hand, until one has a message. It returns false if none will come.
func (r *reader) refill() bool {
	for len(r.current.messages) == 0 {
		select {
		case b, alive := <-r.batches:
			if !alive {
				return false
			}
			r.current = b
		default:
			return true
		}
	}
	return true
}

// Position waits briefly for the first answer of a broker. Otherwise a job that is suspended as soon as it
// has begun would not know where its partitions began, and could not tell later that messages have expired.
func (r *reader) Position() engine.Position {
	if !r.current.next.located {
		select {
		case b, alive := <-r.batches:
			if alive {
				r.current = b
			}
		case <-time.After(locateWait - time.Since(r.opened)):
		}
	}
	r.refill()
	return r.position().encode()
}

// position is that of the next message, and not the one after the last. What lies between the two is never
// emitted, so it is no loss if it expires.
func (r *reader) position() position {
	at := r.current.next
	if len(r.current.messages) > 0 {
		at.offset = r.current.messages[0].Offset
	}
	return at
}

func (*reader) Endless() bool { return true }

func (r *reader) Close() {
	r.stop()
	for range r.batches { //nolint:revive // This only waits for the fetcher's end.
	}
}
