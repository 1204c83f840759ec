package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A start says where the partitions that a topic has at first are read from. The zero start is the earliest message.
type start struct {
	set bool
	// at is latest, or a time in milliseconds, as ListOffsets takes them.
	at int64
}

// UnmarshalJSON takes earliest, latest or a time.
func (s *start) UnmarshalJSON(data []byte) error {
	var text string
	err := json.Unmarshal(data, &text)
	switch at, notTime := time.Parse(time.RFC3339, text); {
	case err == nil && (text == "" || text == "earliest"):
		*s = start{}
	case text == "latest":
		*s = start{set: true, at: latest}
	case notTime == nil && at.Unix() >= 0:
		*s = start{set: true, at: at.UnixMilli()}
	default:
		return errors.New("start must be earliest, latest or a time such as 2026-01-31T09:00:00Z")
	}
	return nil
}

// find returns the position that the start stands for in a partition.
func (s start) find(ctx context.Context, client *kgo.Client, name string, topic kmsg.MetadataResponseTopic, partition int32) (position, error) {
	l, err := leaderOf(client, name, topic, partition)
	if err != nil {
		return position{}, err
	}
	p := position{located: true, topic: topicIDOf(l.topicID), epoch: unknownEpoch}
	// The end is asked for first, so that a message that arrives between the two requests is not passed over.
	if p.offset, err = l.committedOffset(ctx, latest); err != nil || s.at == latest {
		return p, err
	}
	offset, err := l.committedOffset(ctx, s.at)
	if offset >= 0 {
		p.offset = offset
	}
	return p, err
}

// splitData is what metad stores with a partition's split. A start is found when the partition is listed
// and is kept here, so a restart before the first checkpoint does not move it.
type splitData struct {
	topic string
	// first is the zero position unless the source has a start.
	first position
}

const startFormat = "offset %d topic %q"

// encode gives only the topic's name unless there is a start, which is what nodes of the first release expect.
func (d splitData) encode() []byte {
	if !d.first.located {
		return []byte(d.topic)
	}
	return fmt.Appendf(nil, "%s "+startFormat, d.topic, d.first.offset, d.first.topic)
}

func decodeSplitData(data []byte) (splitData, error) {
	topic, rest, hasStart := strings.Cut(string(data), " ") // no topic's name has a space
	d := splitData{topic: topic, first: position{located: hasStart, epoch: unknownEpoch}}
	if !hasStart {
		return d, nil
	}
	_, err := fmt.Sscanf(rest, startFormat, &d.first.offset, &d.first.topic)
	return d, errors.Wrap(err, "the split is not a Kafka partition")
}
