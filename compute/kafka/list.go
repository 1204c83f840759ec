package kafka

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/metad/metad/compute"
)

const listTimeout = 10 * time.Second

// A cursor counts the partitions that have been listed, since a topic only gains them.
type cursor struct {
	listed int
	// caughtUp says that those were once all that the topic had. Any further one was added while the job
	// existed, so the job is owed all its messages.
	caughtUp bool
}

// caughtUpSign marks a cursor that has caught up. Nodes of the first release read it as the number's sign.
const caughtUpSign = "+"

func parseCursor(data []byte) (cursor, error) {
	listed, err := strconv.Atoi(cmp.Or(string(data), "0"))
	if err != nil || listed < 0 {
		return cursor{}, errors.Newf("the cursor %q is not a Kafka source's", data)
	}
	return cursor{listed: listed, caughtUp: strings.HasPrefix(string(data), caughtUpSign)}, nil
}

func (c cursor) encode() []byte {
	if c.caughtUp {
		return []byte(caughtUpSign + strconv.Itoa(c.listed))
	}
	return []byte(strconv.Itoa(c.listed))
}

// List gives each partition a split, whose data is a splitData.
func (s source) List(ctx context.Context, from []byte, limit int) (compute.Listing, error) {
	c, err := parseCursor(from)
	if err != nil {
		return compute.Listing{}, err
	}
	client, err := s.connect()
	if err != nil {
		return compute.Listing{}, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	topic, err := describeTopic(ctx, client, s.Topic)
	if err != nil {
		return compute.Listing{}, errors.Wrapf(err, "list the partitions of topic %s", s.Topic)
	}
	var splits []compute.Split
	for ; c.listed < len(topic.Partitions) && len(splits) < limit; c.listed++ {
		data := splitData{topic: s.Topic}
		if c.caughtUp {
			err = errors.Wrapf(s.checkAdded(ctx, client, topic, int32(c.listed)), "topic %s, new partition %d", s.Topic, c.listed)
		} else if s.Start.set {
			data.first, err = s.Start.find(ctx, client, s.Topic, topic, int32(c.listed))
			err = errors.Wrapf(err, "find the start in topic %s, partition %d", s.Topic, c.listed)
		}
		if err != nil {
			return compute.Listing{}, err
		}
		splits = append(splits, compute.Split{ID: strconv.Itoa(c.listed), Data: data.encode(), Endless: true})
	}
	c.caughtUp = c.caughtUp || c.listed > 0 && c.listed >= len(topic.Partitions)
	return compute.Listing{Splits: splits, Cursor: c.encode(), More: true, Endless: true}, nil
}

// checkAdded fails if a partition has lost messages before it could be listed, as while the job was suspended.
func (s source) checkAdded(ctx context.Context, client *kgo.Client, topic kmsg.MetadataResponseTopic, partition int32) error {
	l, err := leaderOf(client, s.Topic, topic, partition)
	if err != nil {
		return err
	}
	start, err := l.offset(ctx, earliest)
	if err != nil || start == 0 {
		return err
	}
	return s.accept(partition, expired(0, start))
}
