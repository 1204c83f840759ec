package kafka_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/compute/kafka"
	"github.com/metad/metad/vnode"
)

func (b broker) config(options string) string {
	return fmt.Sprintf(`{"brokers": %q, "topic": %q%s}`, b.addr, topic, options)
}

func (b broker) sourceWith(options string) engine.Source {
	source, err := kafka.New([]byte(b.config(options)))
	require.NoError(b, err)
	return source
}

func (b broker) list(source engine.Source, cursor []byte) compute.Listing {
	listing, err := source.List(b.Context(), cursor, 10)
	require.NoError(b, err)
	return listing
}

func (b broker) openSplit(source engine.Source, split compute.Split, from engine.Position) engine.ResumableReader {
	reader, err := source.(engine.ResumableSource).Resume(split.ID, split.Data, from)
	require.NoError(b, err)
	b.Cleanup(reader.Close)
	return reader
}

func TestLatestIsWhereTheTopicEndedWhenItWasListed(t *testing.T) {
	b := startBroker(t, 1)
	b.write(0, numbers(0, 5))
	source := b.sourceWith(`, "start": "latest"`)
	listing := b.list(source, nil)
	b.write(0, numbers(5, 9))

	first := b.openSplit(source, listing.Splits[0], engine.Position{})
	b.requireRead(first, numbers(5, 7))
	b.requireRead(b.openSplit(source, listing.Splits[0], engine.Position{}), numbers(5, 9)) // as after a crash before any checkpoint
	b.requireRead(b.openSplit(source, listing.Splits[0], first.Position()), numbers(7, 9))

	b.grow(2)
	b.write(1, numbers(0, 3))
	b.requireRead(b.openSplit(source, b.list(source, listing.Cursor).Splits[0], engine.Position{}), numbers(0, 3))
}

func TestLatestDoesNotCutAnOpenTransactionInTwo(t *testing.T) {
	b := startBroker(t, 1)
	b.write(0, numbers(0, 2))
	client := b.connect(kgo.TransactionalID("t"))
	require.NoError(t, client.BeginTransaction())
	b.writeWith(client, 0, numbers(2, 4))
	source := b.sourceWith(`, "start": "latest"`)
	split := b.list(source, nil).Splits[0]
	b.writeWith(client, 0, numbers(4, 6))
	require.NoError(t, client.EndTransaction(t.Context(), kgo.TryCommit))
	b.requireRead(b.openSplit(source, split, engine.Position{}), numbers(2, 6))
}

func TestALossAfterTheStartIsNoticedBeforeAnyCheckpoint(t *testing.T) {
	b := startBroker(t, 1)
	source := b.sourceWith(`, "start": "latest"`)
	split := b.list(source, nil).Splits[0]
	b.write(0, numbers(0, 5))
	b.expire(0, 2)
	b.requireLoss(b.openSplit(source, split, engine.Position{}), "offsets 0 to 1 expired")
	b.recreate()
	b.requireLoss(b.openSplit(source, split, engine.Position{}), "deleted and made again")
}

func TestAStartAtATime(t *testing.T) {
	b := startBroker(t, 2)
	at := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i, value := range numbers(0, 4) {
		record := &kgo.Record{Topic: topic, Value: []byte(value), Timestamp: at.Add(time.Duration(i-2) * time.Minute)}
		require.NoError(t, b.client.ProduceSync(t.Context(), record).FirstErr())
	}
	require.NoError(t, b.client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Partition: 1, Value: []byte("old"), Timestamp: at.Add(-time.Second)}).FirstErr())
	source := b.sourceWith(fmt.Sprintf(`, "start": %q`, at.Format(time.RFC3339)))
	splits := b.list(source, nil).Splits
	b.write(1, []string{"new"})
	b.requireRead(b.openSplit(source, splits[0], engine.Position{}), numbers(2, 4))
	b.requireRead(b.openSplit(source, splits[1], engine.Position{}), []string{"new"})

	was := compute.Redefinition{Sample: &splits[0]}
	require.NoError(t, source.(engine.UpdatableSource).CheckUpdate(source, was))
	require.ErrorContains(t, b.source(topic).(engine.UpdatableSource).CheckUpdate(source, was), "another start would have no effect")
}

func TestKeysAreReadOnlyIfAskedFor(t *testing.T) {
	b := startBroker(t, 1)
	require.NoError(t, b.client.ProduceSync(t.Context(),
		&kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte("v")}, &kgo.Record{Topic: topic, Value: []byte("w")}).FirstErr())
	require.NotImplements(t, (*engine.KeyedReader)(nil), b.open(0, 0))

	reader := b.resume(b.sourceWith(`, "read_keys": true`), 0, engine.Position{}).(engine.KeyedReader)
	var got []string
	require.Eventually(t, func() bool {
		_, err := reader.ReadKeyed(10, func(key, value []byte) { got = append(got, string(key)+"="+string(value)) })
		return err != nil || len(got) >= 2
	}, 30*time.Second, time.Millisecond)
	require.Equal(t, []string{"k=v", "w=w"}, got)
}

func TestMurmur2AgreesWithKafkasPartitioner(t *testing.T) {
	random, partitioner := rand.New(rand.NewPCG(1, 2)), kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	for range 5000 {
		key, count := make([]byte, random.IntN(40)), 1+random.IntN(vnode.MaxCount)
		for i := range key {
			key[i] = byte(random.Uint32())
		}
		want := partitioner.Partition(&kgo.Record{Key: key}, count)
		require.EqualValues(t, want, vnode.Murmur2.Of(key, count), "key %x among %d", key, count)
		require.EqualValues(t, want, vnode.Murmur2.OfString(string(key), count))
	}
}
