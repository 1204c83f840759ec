package kafka_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/compute/kafka"
)

const topic = "events"

type broker struct {
	*testing.T
	cluster *kfake.Cluster
	addr    string
	client  *kgo.Client
}

func startBroker(t *testing.T, partitions int32, options ...kfake.Opt) broker {
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic)}, options...)...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	b := broker{T: t, cluster: cluster, addr: cluster.ListenAddrs()[0]}
	b.client = b.connect()
	return b
}

func (b broker) connect(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.addr), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...)
	require.NoError(b, err)
	b.Cleanup(client.Close)
	return client
}

func (b broker) grow(partitions int32) {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: partitions}}
	_, err := request.RequestWith(b.Context(), b.client)
	require.NoError(b, err)
}

func (b broker) source(topic string) engine.Source {
	source, err := kafka.New(fmt.Appendf(nil, `{"brokers": %q, "topic": %q}`, b.addr, topic))
	require.NoError(b, err)
	return source
}

func (b broker) produce(partition int32, values ...[]byte) {
	for _, value := range values {
		require.NoError(b, b.client.ProduceSync(b.Context(), &kgo.Record{Topic: topic, Partition: partition, Value: value}).FirstErr())
	}
}

func (b broker) open(partition int, offset int64) engine.Reader {
	reader, err := b.source(topic).Open(strconv.Itoa(partition), []byte(topic), offset)
	require.NoError(b, err)
	b.Cleanup(reader.Close)
	return reader
}

// read returns n records, or the error that came first.
func (b broker) read(reader engine.Reader, n int) (records []string, offset int64, err error) {
	require.Eventually(b, func() bool {
		offset, err = reader.Read(n-len(records), func(record []byte) { records = append(records, string(record)) })
		return err != nil || len(records) >= n
	}, 30*time.Second, time.Millisecond)
	return records, offset, err
}

func ids(listing compute.Listing) (ids []string) {
	for _, split := range listing.Splits {
		ids = append(ids, split.ID)
	}
	return ids
}

func TestListsPartitionsAndPicksUpNewOnes(t *testing.T) {
	b := startBroker(t, 3)
	var cursor []byte
	list := func() []string {
		listing, err := b.source(topic).List(t.Context(), cursor, 2)
		require.NoError(t, err)
		require.True(t, listing.More && listing.Endless)
		cursor = listing.Cursor
		return ids(listing)
	}
	require.Equal(t, []string{"0", "1"}, list())
	require.Equal(t, []string{"2"}, list())
	require.Empty(t, list())

	b.grow(4)
	require.Equal(t, []string{"3"}, list())
}

func TestAMissingTopicIsAnError(t *testing.T) {
	_, err := startBroker(t, 1).source("nope").List(t.Context(), nil, 10)
	require.ErrorIs(t, err, kerr.UnknownTopicOrPartition)
	require.ErrorContains(t, err, "topic nope")
}

func TestResumesFromAnOffset(t *testing.T) {
	b := startBroker(t, 2)
	b.produce(0, []byte("other"))
	b.produce(1, []byte("a"), []byte("\xff"), nil, []byte(""), []byte("c"))

	records, offset, err := b.read(b.open(1, 0), 2)
	require.NoError(t, err)
	require.Equal(t, []string{"a", "\xff"}, records)

	next := b.open(1, offset)
	b.produce(1, []byte("d"))
	records, offset, err = b.read(next, 3)
	require.NoError(t, err)
	require.Equal(t, []string{"", "c", "d"}, records)
	require.EqualValues(t, 6, offset)
}

func TestDeletedMessagesAreNotSkippedInSilence(t *testing.T) {
	b := startBroker(t, 1)
	b.produce(0, []byte("a"), []byte("b"), []byte("c"))
	trim := kmsg.NewPtrDeleteRecordsRequest()
	trim.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 2}}}}
	_, err := trim.RequestWith(t.Context(), b.client)
	require.NoError(t, err)

	records, _, err := b.read(b.open(0, 0), 1)
	require.NoError(t, err)
	require.Equal(t, []string{"c"}, records, "a new split begins at the earliest message")

	_, _, err = b.read(b.open(0, 1), 1)
	require.ErrorIs(t, err, kerr.OffsetOutOfRange)
}

func TestConfig(t *testing.T) {
	for config, want := range map[string]string{
		`{"brokers": ["a:1", "b:2"], "topic": "t"}`:                                    "",
		`{"brokers": "a:1, b:2", "topic": "t"}`:                                        "",
		`{"brokers": "a:1", "topic": "t", "skip_lost": "true"}`:                        "",
		`{"brokers": "a:1", "topic": "t", "skip_lost": "yes"}`:                         "skip_lost must be true or false",
		`{"brokers": "a:1", "topic": "t", "tls": true, "start": "latest"}`:             "",
		`{"brokers": "a:1", "topic": "t", "tls": null}`:                                "tls must be true, false or an object",
		`{"brokers": "a:1", "topic": "t", "tls": {"ca": "ca.pem"}}`:                    "ca holds no PEM certificate",
		`{"brokers": "a:1", "topic": "t", "tls": {"cert": "x"}}`:                       "cert and key must be a pair",
		`{"brokers": "a:1", "topic": "t", "tls": {"insecure": true}}`:                  `unknown field "insecure"`,
		`{"brokers": "a:1", "topic": "t", "sasl": {"mechanism": "plain"}}`:             "username and password are required",
		`{"brokers": "a:1", "topic": "t", "sasl": {"username": "u", "password": "p"}}`: "mechanism must be plain,",
		`{"brokers": "a:1", "topic": "t", "start": "yesterday"}`:                       "start must be earliest, latest or a time",
		`{"brokers": "a:1", "topic": "t", "start": 5}`:                                 "start must be earliest, latest or a time",
		`{"brokers": "a:1"}`:                          "topic are required",
		`{"brokers": [], "topic": "t"}`:               "topic are required",
		`{"brokers": "a:port", "topic": "t"}`:         "config field brokers",
		`{"brokers": "a:1", "topic": "t", "grup": 1}`: `unknown field "grup"`,
	} {
		if _, err := kafka.New([]byte(config)); want == "" {
			require.NoError(t, err, config)
		} else {
			require.ErrorContains(t, err, want, config)
		}
	}
}

func TestAnUpdateKeepsToTheTopicOfItsSplits(t *testing.T) {
	b, was := broker{T: t, addr: "a:1"}, compute.Redefinition{Sample: &compute.Split{ID: "0", Data: []byte(topic)}}
	require.ErrorContains(t, b.source("other").(engine.UpdatableSource).CheckUpdate(b.source(topic), was), "another topic")
	require.NoError(t, b.source(topic).(engine.UpdatableSource).CheckUpdate(b.source("other"), was))
}
