package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// defaultPatience outlasts the election of a leader, and the restart of a broker.
	defaultPatience = 30 * time.Second

	minBackoff, maxBackoff = 10 * time.Millisecond, time.Second
)

var errUndecodable = errors.New("undecodable")

// A batch is what one fetch brought.
type batch struct {
	// messages leave out tombstones, transactions' markers, and aborted messages.
	messages []*kgo.Record
	// next is the position after all its entries, including those that are left out.
	next position
}

// A fetcher follows one partition through changes of its leader.
//
// It makes its own requests, and has franz-go only send and decode them. That library's consumer cannot be
// told which topic id to expect, does not show how far it has passed entries that are not messages, and
// tries for ever, without a word, to reach a broker that is down.
type fetcher struct {
	source
	client    *kgo.Client
	partition int32
	batches   chan<- batch

	at position
	// outOfRange says that a leader has refused the offset since it was last located.
	outOfRange bool
	// failing is when the errors began that no fetch has followed, or zero.
	failing time.Time
}

// run sends batches until ctx ends, or until an error that will not pass or has lasted too long.
func (f *fetcher) run(ctx context.Context) error {
	for {
		err := f.follow(ctx)
		f.forgetEnd()
		if f.failing.IsZero() {
			f.failing = time.Now()
		}
		lasted := time.Since(f.failing)
		switch {
		case !mayPass(err):
			return err
		case lasted > f.patience:
			return errors.Wrapf(err, "no fetch has succeeded for %s", f.patience)
		}
		if err := sleep(ctx, min(minBackoff+lasted, maxBackoff)); err != nil {
			return err
		}
	}
}

// mayPass reports whether an error is worth another try. Those of the network are.
func mayPass(err error) bool {
	if errors.HasType(err, &loss{}) || errors.Is(err, errUndecodable) {
		return false
	}
	var refusal *kerr.Error
	return !errors.As(err, &refusal) || refusal.Retriable || refusal == kerr.OffsetOutOfRange
}

// follow finds the leader, checks that its log is the one that was being read, and fetches until an error.
func (f *fetcher) follow(ctx context.Context) error {
	l, err := f.findLeader(ctx)
	if err != nil {
		return err
	}
	log, err := f.describeLog(ctx, l)
	if err != nil {
		return err
	}
	at, lost := f.at.locate(log)
	if err := f.accept(f.partition, lost); err != nil {
		return err
	}
	f.outOfRange = false
	for b := (batch{next: at}); ; {
		if err := f.send(ctx, b); err != nil {
			return err
		}
		entries, err := l.fetch(ctx, f.at.offset)
		if err != nil {
			f.outOfRange = errors.Is(err, kerr.OffsetOutOfRange)
			return errors.Wrapf(err, "fetch from offset %d", f.at.offset)
		}
		if b, err = f.decode(entries); err != nil {
			return err
		}
		f.noteEnd(entries.HighWatermark)
		f.failing = time.Time{}
	}
}

// findLeader waits for a partition that the topic lacks, if nothing of it would be missed: a topic that is
// made again may get its partitions later.
func (f *fetcher) findLeader(ctx context.Context) (leader, error) {
	for {
		topic, err := describeTopic(ctx, f.client, f.Topic)
		if err != nil {
			return leader{}, errors.Wrap(err, "find the leader")
		}
		l, err := leaderOf(f.client, f.Topic, topic, f.partition)
		id := topicIDOf(topic.TopicID)
		// A topic never loses a partition, so if its id is the same, this broker's view is merely old.
		if !errors.Is(err, errNoPartition) || f.at.offset > 0 && id != "" && id == f.at.topic {
			return l, errors.Wrap(err, "find the leader")
		}
		if f.at.offset > 0 || f.at.inAnotherTopic(id) {
			lost := &loss{cause: "the topic has been deleted and made again, with fewer partitions", next: "with the new topic"}
			if err := f.accept(f.partition, lost); err != nil {
				return leader{}, err
			}
		}
		if err := f.send(ctx, batch{next: position{located: true, topic: id, epoch: unknownEpoch}}); err != nil {
			return leader{}, err
		}
		f.failing, f.outOfRange = time.Time{}, false
		if err := sleep(ctx, maxBackoff); err != nil {
			return leader{}, err
		}
	}
}

func (f *fetcher) describeLog(ctx context.Context, l leader) (log logState, err error) {
	log = logState{topic: topicIDOf(l.topicID), epoch: l.epoch, end: noEnd}
	if log.start, err = l.offset(ctx, earliest); err != nil {
		return log, errors.Wrap(err, "ask for the earliest offset")
	}
	if f.at.epoch != unknownEpoch && !f.at.inAnotherTopic(log.topic) {
		if log.end, err = l.endOf(ctx, f.at.epoch); err != nil {
			return log, errors.Wrapf(err, "ask where leader epoch %d ended", f.at.epoch)
		}
	}
	// Without epochs, a log that ends too soon is the only sign. It counts only once a fetch has been refused,
	// since a new leader may know of a later end than it has yet committed.
	if f.outOfRange && (log.end == noEnd || log.end >= f.at.offset) {
		log.end, err = l.offset(ctx, latest)
	}
	return log, errors.Wrap(err, "ask for the latest offset")
}

func (f *fetcher) decode(entries *kmsg.FetchResponseTopicPartition) (batch, error) {
	decoded, offset := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{Offset: f.at.offset, IsolationLevel: kgo.ReadCommitted(), Topic: f.Topic, Partition: f.partition},
		entries, f.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor), nil)
	switch {
	case decoded.Err != nil:
		return batch{}, errors.Mark(errors.Wrapf(decoded.Err, "decode the messages after offset %d", f.at.offset), errUndecodable)
	case offset == f.at.offset && len(entries.RecordBatches) > 0:
		return batch{}, errors.Newf("the broker's answer has no whole message after offset %d", offset)
	}
	b := batch{next: f.at, messages: slices.DeleteFunc(decoded.Records, func(r *kgo.Record) bool { return r.Value == nil })}
	b.next.offset = offset
	return b, nil
}

// send waits for the reader to take a batch, and moves on to its end.
func (f *fetcher) send(ctx context.Context, b batch) error {
	if b.next == f.at {
		return nil
	}
	for {
		select {
		case f.batches <- b:
			f.at = b.next
			return nil
		case <-time.After(endInterval):
			f.askEnd(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
