package api

import (
	"fmt"
	"math/rand/v2"
	"strings"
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

// A topic is a Kafka topic named text, with one partition, whose messages a word count reads.
type topic struct {
	*cluster
	broker *kfake.Cluster
}

func (c *cluster) topic() topic {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "text"))
	require.NoError(c.t, err)
	c.t.Cleanup(broker.Close)
	return topic{cluster: c, broker: broker}
}

func (k topic) spec(options string) *metadv1.JobSpec {
	return wordcount.Spec("kafka", fmt.Sprintf(`{"brokers": %q, "topic": "text"%s}`, k.broker.ListenAddrs()[0], options))
}

func (k topic) produce(n int) { k.produceTo("text", n) }

func (k topic) produceTo(name string, n int) {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.broker.ListenAddrs()...))
	require.NoError(k.t, err)
	defer client.Close()
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: name, Value: []byte("a")}
	}
	require.NoError(k.t, client.ProduceSync(k.Ctx(), records...).FirstErr())
}

func (k topic) awaitCount(n int) {
	await.That(k.t, "all is counted", func() bool { return len(k.output("output")["a"]) >= n })
}

// acceptLoss waits for the job to fail with a cause, and takes the way on that the error names.
func (k topic) acceptLoss(cause string) {
	k.AwaitJob("wordcount", "keeps failing, and says why", func(job *metadv1.Job) bool {
		return job.GetRestarts() > 1 && strings.Contains(job.GetLastError(), cause) && strings.Contains(job.GetLastError(), "skip_lost: true")
	})
	await.That(k.t, "the update has not met a failure of the job", func() bool {
		_, err := k.updating(&metadv1.UpdateJobRequest{Spec: k.spec(`, "skip_lost": true`)})()
		return err == nil
	})
}

func TestAKafkaTopicThatIsMadeAgainFailsItsJobUntilTheLossIsAccepted(t *testing.T) {
	c := start(t, meta.Config{CheckpointInterval: 20 * time.Millisecond})
	c.engines("A")
	k := c.topic()
	k.produce(100)
	c.Create(k.spec(""))
	k.awaitCount(100)

	require.NoError(t, k.broker.DeleteTopic("text"))
	require.NoError(t, k.broker.CreateTopic("text", 1, nil))
	k.produce(150)
	k.acceptLoss("deleted and made again")
	k.awaitCount(250)
	c.suspend("wordcount", false)
	c.requireCounts(wordcount.Counts{"a": 250})
}

func TestKafkaMessagesThatExpireDuringASuspensionFailTheJob(t *testing.T) {
	c := start(t, meta.Config{CheckpointInterval: 20 * time.Millisecond})
	c.engines("A")
	k := c.topic()
	fetches := k.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
	c.Create(k.spec(""))
	await.That(t, "the empty partition is being read", func() bool { return fetches.Hits() > 0 })
	c.suspend("wordcount", false)

	k.produce(50)
	require.NoError(t, k.broker.DeleteRecords("text", 0, 40))
	if _, err := c.Jobs.ResumeJob(c.Ctx(), &metadv1.ResumeJobRequest{Job: "wordcount"}); err != nil {
		require.ErrorContains(t, err, "expired", "it may meet the loss as it starts")
	}
	k.acceptLoss("offsets 0 to 39 expired")
	k.awaitCount(10)
	c.suspend("wordcount", false)
	c.requireCounts(wordcount.Counts{"a": 10})
}
