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
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/compute/kafka"
)

// numbers returns the values from first up to, and not including, end.
func numbers(first, end int) (values []string) {
	for i := first; i < end; i++ {
		values = append(values, strconv.Itoa(i))
	}
	return values
}

// write uses a client of its own, since one that has seen a topic cannot write to its successor.
func (b broker) write(partition int32, values []string) { b.writeWith(b.connect(), partition, values) }

func (b broker) writeWith(client *kgo.Client, partition int32, values []string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	require.NoError(b, client.ProduceSync(b.Context(), records...).FirstErr())
}

func (b broker) transact(values []string, end kgo.TransactionEndTry) {
	client := b.connect(kgo.TransactionalID("t"))
	require.NoError(b, client.BeginTransaction())
	b.writeWith(client, 0, values)
	require.NoError(b, client.EndTransaction(b.Context(), end))
}

// recreate deletes the topic, and makes it again with one partition.
func (b broker) recreate() {
	require.NoError(b, b.cluster.DeleteTopic(topic))
	require.NoError(b, b.cluster.CreateTopic(topic, 1, nil))
}

func (b broker) expire(partition int32, before int64) {
	require.NoError(b, b.cluster.DeleteRecords(topic, partition, before))
}

func (b broker) skipping() engine.Source {
	source, err := kafka.New(fmt.Appendf(nil, `{"brokers": %q, "topic": %q, "skip_lost": true}`, b.addr, topic))
	require.NoError(b, err)
	return source
}

func (b broker) resume(source engine.Source, partition int, from engine.Position) engine.ResumableReader {
	reader, err := source.(engine.ResumableSource).Resume(strconv.Itoa(partition), []byte(topic), from)
	require.NoError(b, err)
	b.Cleanup(reader.Close)
	return reader
}

func (b broker) requireRead(reader engine.Reader, want []string) {
	b.Helper()
	got, _, err := b.read(reader, len(want))
	require.NoError(b, err)
	require.Equal(b, want, got)
}

// checkpoint reads what it is told to expect from a partition's start, and returns the position to save.
func (b broker) checkpoint(partition int, want []string) (at engine.Position) {
	reader := b.resume(b.source(topic), partition, at)
	defer reader.Close()
	b.requireRead(reader, want)
	require.Eventually(b, func() bool { at = reader.Position(); return at.Fingerprint != "" }, 30*time.Second, time.Millisecond)
	return at
}

// requireLoss checks that a reader emits nothing more, and names the cause and the way on.
func (b broker) requireLoss(reader engine.Reader, cause string) {
	b.Helper()
	got, _, err := b.read(reader, 1)
	require.Empty(b, got)
	require.ErrorContains(b, err, "topic events, partition")
	require.ErrorContains(b, err, cause)
	require.ErrorContains(b, err, "skip_lost: true")
}

func TestATopicThatIsMadeAgain(t *testing.T) {
	b := startBroker(t, 1)
	b.write(0, numbers(0, 100))
	saved := b.checkpoint(0, numbers(0, 100))
	running := b.resume(b.source(topic), 0, engine.Position{})
	b.requireRead(running, numbers(0, 100))

	b.recreate()
	b.write(0, numbers(1000, 1150))
	b.requireLoss(running, "deleted and made again")
	b.requireLoss(b.resume(b.source(topic), 0, saved), "deleted and made again")

	skipping := b.resume(b.skipping(), 0, saved)
	b.requireRead(skipping, numbers(1000, 1150))
	b.write(0, numbers(1150, 1151))
	b.requireRead(b.resume(b.source(topic), 0, skipping.Position()), numbers(1150, 1151))
}

func TestATopicThatIsMadeAgainWithFewerPartitions(t *testing.T) {
	b := startBroker(t, 2)
	b.write(1, numbers(0, 10))
	saved := b.checkpoint(1, numbers(0, 10))
	b.recreate()
	b.requireLoss(b.resume(b.source(topic), 1, saved), "with fewer partitions")

	skipping := b.resume(b.skipping(), 1, saved)
	require.Eventually(t, func() bool { return skipping.Position().Offset == 0 }, 30*time.Second, time.Millisecond)
	waiting := b.resume(b.source(topic), 1, skipping.Position())
	b.grow(2)
	b.write(1, numbers(10, 30))
	b.requireRead(waiting, numbers(10, 30))
}

func TestMessagesThatExpireInAPartitionThatWasEmpty(t *testing.T) {
	for _, start := range []int{0, 7} {
		b := startBroker(t, 1)
		b.write(0, numbers(0, start))
		b.expire(0, int64(start))
		saved := b.checkpoint(0, nil)
		require.EqualValues(t, start, saved.Offset)

		b.write(0, numbers(start, start+50))
		b.expire(0, int64(start+40))
		b.requireLoss(b.resume(b.source(topic), 0, saved), fmt.Sprintf("offsets %d to %d expired", start, start+39))
		b.requireRead(b.resume(b.skipping(), 0, saved), numbers(start+40, start+50))
	}
}

func TestMessagesThatExpireInAPartitionThatWasNotYetListed(t *testing.T) {
	b := startBroker(t, 2)
	b.write(1, numbers(0, 5))
	b.expire(1, 3)
	first, err := b.source(topic).List(t.Context(), nil, 1)
	require.NoError(t, err)
	second, err := b.source(topic).List(t.Context(), first.Cursor, 1)
	require.NoError(t, err, "what expired before the job began is no loss")

	b.grow(3)
	b.write(2, numbers(0, 50))
	b.expire(2, 40)
	_, err = b.source(topic).List(t.Context(), second.Cursor, 1)
	require.ErrorContains(t, err, "new partition 2: offsets 0 to 39 expired")
	third, err := b.skipping().List(t.Context(), second.Cursor, 1)
	require.NoError(t, err)
	require.Equal(t, []string{"2"}, ids(third))
}

func TestEntriesThatAreNotMessagesMayExpire(t *testing.T) {
	for name, tail := range map[string]func(broker){
		"a marker":               func(broker) {},
		"an aborted transaction": func(b broker) { b.transact(numbers(90, 95), kgo.TryAbort) },
		"a tombstone":            func(b broker) { b.produce(0, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			b := startBroker(t, 1)
			b.transact(numbers(0, 3), kgo.TryCommit)
			tail(b)
			saved := b.checkpoint(0, numbers(0, 3))
			b.expire(0, -1)
			b.write(0, numbers(3, 5))
			b.requireRead(b.resume(b.source(topic), 0, saved), numbers(3, 5))
		})
	}
}

// truncate has the broker say that the log of every earlier leader ended at an offset, as it would after
// an unclean election. kfake cannot truncate a log by itself.
func (b broker) truncate(end int64) {
	b.cluster.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		b.cluster.KeepControl()
		asked := r.(*kmsg.OffsetForLeaderEpochRequest).Topics[0].Partitions[0]
		response := r.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{
			Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{LeaderEpoch: asked.LeaderEpoch, EndOffset: end}},
		}}
		return response, nil, asked.LeaderEpoch < asked.CurrentLeaderEpoch
	})
	require.NoError(b, b.cluster.MoveTopicPartition(topic, 0, 0))
}

func TestALogThatIsTruncatedAndGrowsAgain(t *testing.T) {
	b := startBroker(t, 1)
	b.write(0, numbers(0, 10))
	saved := b.checkpoint(0, numbers(0, 10))
	running := b.resume(b.source(topic), 0, engine.Position{})
	b.requireRead(running, numbers(0, 10))

	b.truncate(6)
	b.write(0, numbers(10, 15))
	const cause = "truncated to offset 6 after it was read up to offset 10"
	b.requireLoss(running, cause)
	b.requireLoss(b.resume(b.source(topic), 0, saved), cause)
	b.requireRead(b.resume(b.skipping(), 0, saved), numbers(6, 15))
}

func TestANewLeaderIsNoLoss(t *testing.T) {
	b := startBroker(t, 1, kfake.NumBrokers(2))
	running := b.resume(b.source(topic), 0, engine.Position{})
	var saved []engine.Position
	for i := range 4 {
		b.write(0, numbers(10*i, 10*i+10))
		b.requireRead(running, numbers(10*i, 10*i+10))
		saved = append(saved, running.Position())
		require.NoError(t, b.cluster.MoveTopicPartition(topic, 0, 1-b.cluster.LeaderFor(topic, 0)))
	}
	for i, at := range saved[:3] {
		b.requireRead(b.resume(b.source(topic), 0, at), numbers(10*i+10, 40))
	}
}

func TestALeaderEpochThatGoesBack(t *testing.T) {
	b := startBroker(t, 1, kfake.MaxVersions(kversion.V2_7_0()))
	require.NoError(t, b.cluster.MoveTopicPartition(topic, 0, 0))
	b.write(0, numbers(0, 10))
	saved := b.checkpoint(0, numbers(0, 10))
	b.recreate()
	b.write(0, numbers(0, 15))
	b.requireLoss(b.resume(b.source(topic), 0, saved), "epoch has gone back from 1 to 0")
}

func TestBrokersWithoutTopicIDsOrEpochs(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"2.0": kversion.V2_0_0(), "2.7": kversion.V2_7_0(), "3.0": kversion.V3_0_0()} {
		t.Run(name, func(t *testing.T) {
			b := startBroker(t, 1, kfake.MaxVersions(versions))
			b.write(0, numbers(0, 10))
			b.requireRead(b.resume(b.source(topic), 0, b.checkpoint(0, numbers(0, 4))), numbers(4, 10))
			saved := b.checkpoint(0, numbers(0, 10))
			b.recreate()
			b.write(0, numbers(0, 3))
			b.requireLoss(b.resume(b.source(topic), 0, saved), "made again")
		})
	}
}

// The first release reads a split's data as the topic's name, a cursor with Atoi, and an offset as that of
// the next message. It keeps no fingerprint.
func TestWhatIsStoredSuitsTheFirstRelease(t *testing.T) {
	b := startBroker(t, 1)
	listing, err := b.source(topic).List(t.Context(), []byte("0"), 10)
	require.NoError(t, err)
	require.Equal(t, topic, string(listing.Splits[0].Data))
	listed, err := strconv.Atoi(string(listing.Cursor))
	require.NoError(t, err)
	require.Equal(t, 1, listed)

	b.write(0, numbers(0, 10))
	require.EqualValues(t, 4, b.checkpoint(0, numbers(0, 4)).Offset)

	upgraded := b.resume(b.source(topic), 0, engine.Position{Offset: 4})
	b.requireRead(upgraded, numbers(4, 10))
	require.Equal(t, b.checkpoint(0, numbers(0, 10)), upgraded.Position())
	b.requireLoss(b.resume(b.source(topic), 0, engine.Position{Offset: 11}), "truncated to offset 10")
}

func TestNoErrorOfTheBrokersIsDropped(t *testing.T) {
	refuse := func(key kmsg.Key, err *kerr.Error) func(broker) {
		return func(b broker) { b.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: err, Count: -1}) }
	}
	for want, fault := range map[string]func(broker){
		"fetch from offset 0: TOPIC_AUTHORIZATION_FAILED":          refuse(kmsg.Fetch, kerr.TopicAuthorizationFailed),
		"succeeded for 50ms: fetch from offset 0: KAFKA_STORAGE":   refuse(kmsg.Fetch, kerr.KafkaStorageError),
		"succeeded for 50ms: ask for the earliest offset: NOT_LEA": refuse(kmsg.ListOffsets, kerr.NotLeaderForPartition),
		"succeeded for 50ms: find the leader: UNKNOWN_TOPIC":       func(b broker) { require.NoError(b, b.cluster.DeleteTopic(topic)) },
		"succeeded for 50ms: find the leader: unable to dial":      func(b broker) { b.cluster.Close() },
	} {
		b := startBroker(t, 1)
		fault(b)
		_, _, err := b.read(b.resume(kafka.WithPatience(b.source(topic), 50*time.Millisecond), 0, engine.Position{}), 1)
		require.ErrorContains(t, err, want)
	}
}

func TestErrorsThatPassAreOutlasted(t *testing.T) {
	b := startBroker(t, 1)
	b.write(0, numbers(0, 10))
	b.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.KafkaStorageError, Count: 3})
	b.requireRead(b.open(0, 0), numbers(0, 10))
}
