package kafka

import (
	"context"
	"slices"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	fetchBytes      = 1 << 20
	fetchWaitMillis = 2000

	readUncommitted, readCommitted = 0, 1

	// ListOffsets takes these in place of a time.
	earliest, latest = -2, -1
)

var errNoAnswer = errors.New("the broker's answer leaves out the partition")

// describeTopic asks any broker for a topic's id and its partitions' leaders.
func describeTopic(ctx context.Context, client *kgo.Client, name string) (kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return kmsg.MetadataResponseTopic{}, err
	}
	if len(response.Topics) != 1 {
		return kmsg.MetadataResponseTopic{}, errors.Newf("the broker described %d topics, not 1", len(response.Topics))
	}
	return response.Topics[0], kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

// A leader is the broker that leads a partition. Each request names its epoch, and a broker refuses one
// whose epoch is not its own, so all the answers are about one log.
type leader struct {
	broker    *kgo.Broker
	topic     string
	topicID   [16]byte
	partition int32
	epoch     leaderEpoch
}

var errNoPartition = errors.New("the topic has no such partition")

func leaderOf(client *kgo.Client, name string, topic kmsg.MetadataResponseTopic, partition int32) (leader, error) {
	i := slices.IndexFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == partition })
	if i < 0 {
		return leader{}, errNoPartition
	}
	p := topic.Partitions[i]
	// Old brokers report a follower that is down as the partition's error.
	if err := kerr.ErrorForCode(p.ErrorCode); err != nil && !errors.Is(err, kerr.ReplicaNotAvailable) {
		return leader{}, err
	}
	if p.Leader < 0 {
		return leader{}, kerr.LeaderNotAvailable
	}
	return leader{broker: client.Broker(int(p.Leader)), topic: name, topicID: topic.TopicID, partition: partition, epoch: leaderEpoch(p.LeaderEpoch)}, nil
}

// offset returns the earliest or the latest offset of the log.
func (l leader) offset(ctx context.Context, which int64) (int64, error) {
	return l.listOffset(ctx, which, readUncommitted)
}

// committedOffset is offset, for a log that ends where its first open transaction begins. It also takes a
// time, for the first message at or after it, and then returns -1 if there is none.
func (l leader) committedOffset(ctx context.Context, which int64) (int64, error) {
	return l.listOffset(ctx, which, readCommitted)
}

func (l leader) listOffset(ctx context.Context, which int64, isolation int8) (int64, error) {
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch, partition.Timestamp = l.partition, int32(l.epoch), which
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: l.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, l.broker)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// endOf returns the offset up to which this leader's log is that of an earlier leader. It is noEnd if
// the broker does not know, as none does before Kafka 2.1.
func (l leader) endOf(ctx context.Context, earlier leaderEpoch) (int64, error) {
	hello := kmsg.NewPtrApiVersionsRequest()
	hello.ClientSoftwareName, hello.ClientSoftwareVersion = "metad", "1" // Brokers refuse empty ones.
	versions, err := hello.RequestWith(ctx, l.broker)
	if err != nil {
		return 0, err
	}
	if err := kerr.ErrorForCode(versions.ErrorCode); err != nil {
		return 0, err
	}
	if !slices.ContainsFunc(versions.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool {
		return k.ApiKey == kmsg.OffsetForLeaderEpoch.Int16() && k.MaxVersion >= 2
	}) {
		return noEnd, nil
	}
	partition := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch, partition.LeaderEpoch = l.partition, int32(l.epoch), int32(earlier)
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1 // A consumer.
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: l.topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{partition}}}
	response, err := request.RequestWith(ctx, l.broker)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, errNoAnswer
	}
	answer := response.Topics[0].Partitions[0]
	return max(answer.EndOffset, noEnd), kerr.ErrorForCode(answer.ErrorCode)
}

// fetch waits a little for committed entries from an offset on, and returns them undecoded.
func (l leader) fetch(ctx context.Context, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch = l.partition, int32(l.epoch)
	partition.FetchOffset, partition.PartitionMaxBytes = offset, fetchBytes
	fetch := kmsg.NewPtrFetchRequest()
	fetch.MinBytes, fetch.MaxBytes, fetch.MaxWaitMillis, fetch.IsolationLevel = 1, fetchBytes, fetchWaitMillis, readCommitted
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: l.topic, TopicID: l.topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	var request kmsg.Request = fetch
	if topicIDOf(l.topicID) == "" {
		request = fetchByName{fetch}
	}
	answer, err := l.broker.Request(ctx, request)
	if err != nil {
		return nil, err
	}
	response := answer.(*kmsg.FetchResponse)
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return nil, errNoAnswer
	}
	entries := &response.Topics[0].Partitions[0]
	return entries, kerr.ErrorForCode(entries.ErrorCode)
}

// fetchByName keeps a fetch to the versions that name a topic. Later ones give only its id.
type fetchByName struct{ *kmsg.FetchRequest }

func (fetchByName) MaxVersion() int16 { return 12 }
