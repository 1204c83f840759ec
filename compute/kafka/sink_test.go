package kafka_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"golang.org/x/sync/errgroup"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/compute/kafka"
)

// A writer is one worker's share of a sink, with one actor.
type writer struct {
	broker
	sink engine.Sink
}

func (b broker) writer(options string) writer { return b.writerWith(b.config(options), time.Minute) }

func (b broker) writerWith(config string, patience time.Duration) writer {
	sink, err := kafka.OpenSink(config, patience, func() {})
	require.NoError(b, err)
	b.Cleanup(sink.Close)
	return writer{broker: b, sink: sink}
}

func (w writer) prepare(values []string) [][]byte {
	transaction, err := w.sink.Begin(w.Context(), 7, 0)
	require.NoError(w, err)
	for _, value := range values {
		require.NoError(w, transaction.Write(w.Context(), engine.Record{Key: []byte("key"), Value: []byte(value)}))
	}
	receipt, err := transaction.Prepare(w.Context(), 1)
	require.NoError(w, err)
	return [][]byte{receipt}
}

func (w writer) commit(epoch compute.Epoch, receipts [][]byte) error {
	return w.sink.Commit(w.Context(), compute.Commit{Epoch: epoch}, receipts)
}

// committed returns all that a reader of committed data finds in partition 0. It fails if a transaction is left open.
func (b broker) committed() (records []*kgo.Record) {
	b.write(0, []string{"end"})
	client := b.connect(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	ctx, cancel := context.WithTimeout(b.Context(), 30*time.Second)
	defer cancel()
	for len(records) == 0 || string(records[len(records)-1].Value) != "end" {
		fetches := client.PollFetches(ctx)
		require.NoError(b, fetches.Err())
		records = append(records, fetches.Records()...)
	}
	return records[:len(records)-1]
}

func (b broker) requireCommitted(want []string) {
	b.Helper()
	var got []string
	for _, record := range b.committed() {
		got = append(got, string(record.Value))
	}
	require.Equal(b, want, got)
}

func TestABatchIsWrittenOnceWhoeverIsGivenIt(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"the latest brokers": kversion.Stable(), "Kafka 2.5": kversion.V2_5_0()} {
		t.Run(name, func(t *testing.T) {
			b := startBroker(t, 1, kfake.MaxVersions(versions))
			first, second := b.writer(""), b.writer("")
			receipts := first.prepare(numbers(0, 3))
			require.NoError(t, first.commit(1, receipts))
			require.NoError(t, first.commit(1, receipts))
			require.NoError(t, second.commit(1, receipts))
			require.NoError(t, second.commit(2, second.prepare(numbers(3, 6))))

			// The first has been fenced off, and does not know it.
			require.NoError(t, first.commit(2, first.prepare(numbers(3, 6))))
			require.NoError(t, first.commit(3, first.prepare(numbers(6, 9))))

			require.NoError(t, b.writer("").sink.Commit(t.Context(), compute.Commit{Epoch: 1, Start: true}, receipts))
			require.ErrorContains(t, b.writer("").commit(1, receipts), "the later epoch 3 has been written")
			b.requireCommitted(numbers(0, 9))
		})
	}
}

func TestWorkersThatRaceWriteABatchOnce(t *testing.T) {
	b := startBroker(t, 1)
	writers := []writer{b.writer(""), b.writer(""), b.writer("")}
	for epoch := range 5 {
		receipts := writers[0].prepare(numbers(100*epoch, 100*epoch+100))
		var group errgroup.Group
		for _, w := range writers {
			group.Go(func() error { return w.commit(compute.Epoch(epoch+1), receipts) })
		}
		require.NoError(t, group.Wait())
	}
	b.requireCommitted(numbers(0, 500))
}

func TestAWorkerThatDiesAtAnyRequestLeavesItsBatchToTheNext(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.InitProducerID, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.Produce, kmsg.EndTxn} {
		t.Run(key.Name(), func(t *testing.T) {
			t.Parallel()
			b := startBroker(t, 1)
			dying, heir := b.writer(""), b.writer("")
			require.NoError(t, heir.commit(1, heir.prepare(numbers(0, 3))))
			receipts := dying.prepare(numbers(3, 6))

			// Its abort is refused too, as a dead worker would send none.
			ctx, die := context.WithCancel(t.Context())
			noEnd := b.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.UnknownServerError, Count: -1})
			b.cluster.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				die()
				return nil, context.Canceled, true
			})
			require.Error(t, dying.sink.Commit(ctx, compute.Commit{Epoch: 2}, receipts))
			require.Error(t, ctx.Err(), "it never made the request")
			noEnd.Remove()

			require.NoError(t, b.writer("").commit(2, receipts))
			b.requireCommitted(numbers(0, 6))
		})
	}
}

func TestACommitWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	b := startBroker(t, 1)
	w := b.writer("")
	// A request that times out has still been carried out.
	lost := b.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.RequestTimedOut, Count: 3})
	require.NoError(t, w.commit(1, w.prepare(numbers(0, 3))))
	require.Positive(t, lost.Hits())
	lost.Remove()
	b.requireCommitted(numbers(0, 3))
}

func TestABatchIsNotRepeatedInTheJobsNextTopic(t *testing.T) {
	b := startBroker(t, 1, kfake.SeedTopics(1, "before"))
	old := b.writerWith(strings.Replace(b.config(""), topic, "before", 1), time.Minute)
	receipts := old.prepare(numbers(0, 3))
	require.NoError(t, old.commit(1, receipts))
	require.NoError(t, b.writer("").commit(1, receipts))
	b.requireCommitted(nil)
}

func TestTheSinkWritesKeysUnlessToldNotTo(t *testing.T) {
	b := startBroker(t, 1)
	keyed, keyless := b.writer(""), b.writer(`, "omit_keys": true`)
	require.NoError(t, keyed.commit(1, keyed.prepare([]string{""})))
	require.NoError(t, keyless.commit(2, keyless.prepare([]string{"v"})))
	records := b.committed()
	require.Len(t, records, 2)
	require.Equal(t, "key", string(records[0].Key))
	require.NotNil(t, records[0].Value, "an empty value is no tombstone")
	require.Nil(t, records[1].Key)
}

func TestARecordThatIsTooLargeIsRefusedBeforeItsEpochCommits(t *testing.T) {
	b := startBroker(t, 1)
	w := b.writer(`, "max_message_bytes": 1024`)
	transaction, err := w.sink.Begin(t.Context(), 7, 0)
	require.NoError(t, err)
	require.EqualError(t, transaction.Write(t.Context(), engine.Record{Value: make([]byte, 897)}), "a record needs 1025 bytes, and max_message_bytes is 1024")

	largest := []string{strings.Repeat("x", 896-len("key"))}
	require.NoError(t, w.commit(1, w.prepare(largest)))
	b.requireCommitted(largest)
}

func TestALargeEpochAsksForItsBarrier(t *testing.T) {
	asked := 0
	sink, err := kafka.OpenSink(`{"brokers": "127.0.0.1:1", "topic": "t"}`, time.Minute, func() { asked++ })
	require.NoError(t, err)
	writer{broker: broker{T: t}, sink: sink}.prepare(strings.Fields(strings.Repeat(strings.Repeat("x", 100_000)+" ", 50)))
	require.Equal(t, 1, asked)
}

func TestTheSinkDropsNoErrorOfTheBrokers(t *testing.T) {
	for key, refusal := range map[kmsg.Key]*kerr.Error{
		kmsg.OffsetFetch: kerr.GroupAuthorizationFailed, kmsg.InitProducerID: kerr.TransactionalIDAuthorizationFailed,
		kmsg.AddOffsetsToTxn: kerr.GroupAuthorizationFailed, kmsg.TxnOffsetCommit: kerr.TopicAuthorizationFailed,
		kmsg.Produce: kerr.MessageTooLarge, kmsg.EndTxn: kerr.TransactionalIDAuthorizationFailed,
	} {
		t.Run(key.Name(), func(t *testing.T) {
			b := startBroker(t, 1)
			w := b.writer("")
			receipts := w.prepare(numbers(0, 3))
			fault := b.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: refusal, Count: -1})
			require.ErrorIs(t, w.commit(1, receipts), refusal)
			fault.Remove()
			require.NoError(t, w.commit(1, receipts))
			b.requireCommitted(numbers(0, 3))
		})
	}
}

func TestTheSinkGivesUpOnWhatItCannotWrite(t *testing.T) {
	old := startBroker(t, 1, kfake.MaxVersions(kversion.V2_4_0())).writer("")
	require.ErrorContains(t, old.commit(1, old.prepare(numbers(0, 1))), "needs Kafka 2.5")

	b := startBroker(t, 1)
	w := b.writerWith(b.config(""), 50*time.Millisecond)
	receipts := w.prepare(numbers(0, 1))
	for _, damaged := range [][]byte{{9, 9}, receipts[0][:len(receipts[0])-1]} {
		require.ErrorContains(t, w.commit(1, [][]byte{damaged}), "not those of a kafka_sink")
	}
	b.requireCommitted(nil)
	b.cluster.Close()
	require.ErrorContains(t, w.commit(1, receipts), "no try has succeeded")
}
