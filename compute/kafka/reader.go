package kafka

import (
	"strconv"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/metad/metad/compute/engine"
)

// reader follows one partition. Its offset is that of the next message, or 0 for the earliest.
type reader struct {
	client *kgo.Client
	offset int64
}

func (s source) Open(id string, topic []byte, offset int64) (engine.Reader, error) {
	partition, err := strconv.ParseInt(id, 10, 32)
	if err != nil || string(topic) != s.Topic {
		return nil, errors.Newf("the split is not a partition of topic %s; a job cannot change its topic", s.Topic)
	}
	start := kgo.NewOffset().AtStart()
	if offset > 0 {
		start = kgo.NewOffset().At(offset)
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers(s.Brokers...),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.Topic: {int32(partition): start}}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	)
	if err != nil {
		return nil, err
	}
	return &reader{client: client, offset: offset}, nil
}

func (r *reader) Read(limit int, emit func([]byte)) (int64, error) {
	fetches := r.client.PollRecords(nil, limit) //nolint:staticcheck // With no context, it does not wait.
	if err := fetches.Err(); err != nil {
		return 0, err
	}
	for record := range fetches.RecordsAll() {
		if r.offset = record.Offset + 1; record.Value != nil {
			emit(record.Value)
		}
	}
	return r.offset, nil
}

func (*reader) Endless() bool { return true }
func (r *reader) Close()      { r.client.Close() }
