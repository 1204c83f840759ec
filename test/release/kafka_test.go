package release

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
	"github.com/metad/metad/test/internal/wordcount"
)

// The source's one actor goes to and fro between a node of today and one of the release, so each gets
// the other's cursor, splits and offsets.
func TestKafkaSplitsPassBetweenOldAndNewNodes(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, 1, "--auto-scale=false")
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "text"))
	require.NoError(t, err)
	t.Cleanup(broker.Close)

	// Each round adds a partition, and writes one transaction to them all.
	var want []string
	produce := func(partitions int32) {
		client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionalID("t"))
		require.NoError(t, err)
		defer client.Close()
		grow := kmsg.NewPtrCreatePartitionsRequest()
		grow.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "text", Count: partitions}}
		_, err = grow.RequestWith(c.Ctx(), client)
		require.NoError(t, err)
		var records []*kgo.Record
		for i := range 40 * partitions {
			want = append(want, fmt.Sprint(partitions, "-", i))
			records = append(records, &kgo.Record{Topic: "text", Partition: i % partitions, Value: []byte(want[len(want)-1])})
		}
		require.NoError(t, client.BeginTransaction())
		require.NoError(t, client.ProduceSync(c.Ctx(), records...).FirstErr())
		require.NoError(t, client.EndTransaction(c.Ctx(), kgo.TryCommit))
	}
	published := func() []string {
		lines, err := wordcount.Lines(filepath.Join(c.FilesRoot, "output"))
		require.NoError(t, err)
		return lines
	}

	c.Compute("new")
	c.Create(&metadv1.JobSpec{
		Name: "copy", Parallelism: "1",
		Fragments: []*metadv1.FragmentSpec{
			{Name: "read", Operator: "kafka", Source: true, Config: fmt.Appendf(nil, `{"brokers": %q, "topic": "text", "rate": 400}`, broker.ListenAddrs()[0])},
			{Name: "write", Operator: "sink", Config: []byte(`{"path": "output"}`)},
		},
		Edges: []*metadv1.EdgeSpec{{From: "read", To: "write", Type: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE}},
	})
	c.ComputeOf(harness.Released(t), "old")
	for round, from, to := int32(1), "new", "old"; round <= 4; round, from, to = round+1, to, from {
		before := len(want)
		produce(round)
		await.That(t, from+" has listed the new partition, and is in the midst of the round", func() bool {
			return c.Job("copy").GetSources()[0].GetSplitsAssigned() == uint32(round) && len(published()) > before
		})
		c.Reschedule(fmt.Sprintf("copy/read:[%s:-1,%s:+1]", from, to))
	}
	await.That(t, "all is published", func() bool { return len(published()) >= len(want) })
	require.Zero(t, c.AwaitCheckpoint("copy").GetRestarts())
	require.ElementsMatch(t, want, published())
}
