package kafka

import (
	"cmp"
	"fmt"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kerr"
)

// logState is what a partition's leader says of its log.
type logState struct {
	topic topicID
	epoch leaderEpoch
	// start is the offset of the earliest entry that it keeps.
	start int64
	// end is the offset up to which the log is the one that a position was taken in, or noEnd if nothing says
	// that it ever differs.
	end int64
}

const noEnd = -1

// A loss is the reason why a log cannot be read on from a position without missing messages.
type loss struct {
	cause string
	// next is where a source with skip_lost goes on, for people.
	next string
}

func (l *loss) Error() string {
	return fmt.Sprintf("%s. To accept the loss and go on %s, add skip_lost: true to the source's config and run metad job update; "+
		"the job keeps its other state", l.cause, l.next)
}

// Unwrap lets a caller test for a loss as franz-go would report it.
func (*loss) Unwrap() error { return kerr.OffsetOutOfRange }

// locate returns the place in a log that stands for p, and the loss if that is not p's own.
func (p position) locate(log logState) (position, *loss) {
	at := func(offset int64) position {
		return position{offset: offset, located: true, topic: cmp.Or(log.topic, p.topic), epoch: log.epoch}
	}
	switch end := max(log.end, log.start); {
	case !p.located && p.offset == 0:
		return at(log.start), nil
	case p.inAnotherTopic(log.topic):
		return at(log.start), &loss{
			cause: fmt.Sprintf("the topic has been deleted and made again, or these are another cluster's brokers: "+
				"its id was %s when it was read up to offset %d, and is now %s", p.topic, p.offset, log.topic),
			next: "from the start of the new topic",
		}
	case p.offset < log.start:
		return at(log.start), expired(p.offset, log.start)
	case log.end != noEnd && p.offset > end:
		return at(end), &loss{
			cause: fmt.Sprintf("the log has been truncated to offset %d after it was read up to offset %d, "+
				"as by an unclean election of its leader, a broker's lost disk, or a topic that was made again", end, p.offset),
			next: fmt.Sprintf("from offset %d", end),
		}
	case log.epoch != unknownEpoch && log.epoch < p.epoch:
		return at(p.offset), &loss{
			cause: fmt.Sprintf("the leader epoch has gone back from %d to %d, so this is not the log that was read: "+
				"a broker was restored from a copy, or the topic was made again", p.epoch, log.epoch),
			next: fmt.Sprintf("from offset %d", p.offset),
		}
	}
	return at(p.offset), nil
}

func (p position) inAnotherTopic(id topicID) bool { return p.topic != "" && id != "" && p.topic != id }

func expired(from, start int64) *loss {
	return &loss{
		cause: fmt.Sprintf("offsets %d to %d expired or were deleted before they were read", from, start-1),
		next:  "from the earliest message that is left",
	}
}

// accept returns a loss as an error, unless the config accepts losses.
func (s source) accept(partition int32, lost *loss) error {
	switch {
	case lost == nil:
	case !bool(s.SkipLost):
		return lost
	default:
		slog.Warn("skip_lost passes over a loss in Kafka", "topic", s.Topic, "partition", partition, "loss", lost.cause)
	}
	return nil
}
