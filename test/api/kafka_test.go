package api

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/wordcount"
)

func TestKafkaIsReadExactlyThroughReschedulesAndAKilledWorker(t *testing.T) {
	c := start(t, meta.Config{CheckpointInterval: 50 * time.Millisecond})
	kills := c.engines("A", "B", "C")
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "text"))
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	connect := func() *kgo.Client {
		client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
		require.NoError(t, err)
		t.Cleanup(client.Close)
		return client
	}

	// Each round is paced to be half read when the next step comes.
	want, random := wordcount.Counts{}, rand.New(rand.NewPCG(5, 0))
	published := func() (n int) {
		for _, numbers := range c.output("output") {
			n += len(numbers)
		}
		return n
	}
	produce := func(partitions int32) {
		var records []*kgo.Record
		for i := range 100 * partitions {
			line := fmt.Sprint("w", random.IntN(300))
			want.Add(line)
			records = append(records, &kgo.Record{Topic: "text", Partition: i % partitions, Value: []byte(line)})
		}
		require.NoError(t, connect().ProduceSync(c.Ctx(), records...).FirstErr())
		await.That(t, "the round has begun", func() bool { return published() > want.Total()-len(records) })
	}
	c.Create(wordcount.Spec("kafka", fmt.Sprintf(`{"brokers": %q, "topic": "text", "rate": 500}`, broker.ListenAddrs()[0])))

	for range 3 {
		produce(4)
		c.Reschedule(c.RandomPlan(random, "wordcount/read") + ";" + c.RandomPlan(random, "wordcount/count"))
	}
	c.Must(c.scaling("wordcount", "adaptive")())
	c.requireNoRestart("wordcount")

	produce(4)
	kills[0]()
	c.engines("A")

	grow := kmsg.NewPtrCreatePartitionsRequest()
	grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "text", Count: 6}}
	_, err = grow.RequestWith(c.Ctx(), connect())
	require.NoError(t, err)
	produce(6)

	job := c.AwaitJob("wordcount", "has read it all", func(*metadv1.Job) bool { return published() >= want.Total() })
	require.EqualValues(t, 1, job.GetRestarts())
	c.suspend("wordcount", false)
	c.requireCounts(want)
}
