package api

import (
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"google.golang.org/grpc/codes"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/certs"
)

const pipePartitions = 24

// tally emits, under each record's key, how often that has come.
var tally = engine.Keyed(func(_ context.Context, in engine.Record, n *int, emit engine.Emit) error {
	*n++
	emit(in.Key, fmt.Append(nil, *n))
	return nil
})

// A pipe is a broker with the topics in and out, and a job that counts the keys of one into the other.
type pipe struct {
	*cluster
	broker *kfake.Cluster
	client *kgo.Client

	sent map[string]int
	// partitions is where Kafka's partitioner put each key.
	partitions map[string]int32
	received   map[string][]string
	pending    int
}

func (c *cluster) pipe(server []kfake.Opt, client ...kgo.Opt) *pipe {
	broker, err := kfake.NewCluster(append(server, kfake.NumBrokers(2), kfake.SeedTopics(pipePartitions, "in", "out"))...)
	require.NoError(c.t, err)
	c.t.Cleanup(broker.Close)
	p := &pipe{cluster: c, broker: broker, sent: map[string]int{}, partitions: map[string]int32{}, received: map[string][]string{}}
	p.client, err = kgo.NewClient(append(client, kgo.SeedBrokers(broker.ListenAddrs()...),
		kgo.ConsumeTopics("out"), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))...)
	require.NoError(c.t, err)
	c.t.Cleanup(p.client.Close)
	return p
}

func (p *pipe) spec(options string) *metadv1.JobSpec {
	config := func(topic, own string) []byte {
		return fmt.Appendf(nil, `{"brokers": %q, "topic": %q%s%s}`, p.broker.ListenAddrs()[0], topic, own, options)
	}
	return &metadv1.JobSpec{
		Name: "pipe", Hash: metadv1.Hash_HASH_MURMUR2, Vnodes: new(uint32(pipePartitions)),
		Fragments: []*metadv1.FragmentSpec{
			{Name: "read", Operator: "kafka", Source: true, Config: config("in", `, "read_keys": true, "rate": 500`)},
			{Name: "count", Operator: "tally"},
			{Name: "write", Operator: "kafka_sink", Config: config("out", "")},
		},
		Edges: []*metadv1.EdgeSpec{{From: "read", To: "count"}, {From: "count", To: "write", Type: metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE}},
	}
}

func (p *pipe) send(n int) {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: "in", Key: fmt.Append(nil, "key", i%20), Value: []byte("v")}
	}
	require.NoError(p.t, p.client.ProduceSync(p.Ctx(), records...).FirstErr())
	for _, r := range records {
		p.sent[string(r.Key)]++
		p.partitions[string(r.Key)] = r.Partition
	}
	p.pending += n
}

// receiveUntil reads the output until at most so many records are still to come.
func (p *pipe) receiveUntil(pending int) {
	p.t.Helper()
	for ctx := p.Ctx(); p.pending > pending; {
		fetches := p.client.PollFetches(ctx)
		require.NoError(p.t, fetches.Err(), "%d records are missing: %s", p.pending, p.Job("pipe").GetLastError())
		for r := range fetches.RecordsAll() {
			require.Equal(p.t, p.partitions[string(r.Key)], r.Partition)
			p.received[string(r.Key)] = append(p.received[string(r.Key)], string(r.Value))
			p.pending--
		}
	}
}

// requireExact wants each key's counts once, and in order. The records that it sends last would come after any repeat.
func (p *pipe) requireExact() {
	p.t.Helper()
	p.receiveUntil(0)
	p.send(20)
	p.receiveUntil(0)
	for key, n := range p.sent {
		want := make([]string, n)
		for i := range want {
			want[i] = fmt.Sprint(i + 1)
		}
		require.Equal(p.t, want, p.received[key])
	}
}

func TestKafkaIsWrittenExactlyThroughReschedulesAndKilledWorkers(t *testing.T) {
	c := start(t, meta.Config{CheckpointInterval: 50 * time.Millisecond})
	kills := c.engines("A", "B", "C")
	p, random := c.pipe(nil), rand.New(rand.NewPCG(7, 0))
	c.Create(p.spec(""))
	for range 3 {
		p.send(400)
		p.receiveUntil(399)
		c.Reschedule(c.RandomPlan(random, "pipe/count"))
	}
	c.Must(c.scaling("pipe", "adaptive")())
	p.receiveUntil(0)
	c.requireNoRestart("pipe")

	// A worker dies with an epoch committed, and its transaction open.
	stuck := p.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.CoordinatorLoadInProgress, Count: -1})
	p.send(400)
	await.That(t, "a transaction cannot end", func() bool { return stuck.Hits() > 0 })
	kills[0]()
	c.engines("A")
	stuck.Remove()

	p.send(400)
	p.receiveUntil(300)
	kills[1]()
	c.engines("B")
	p.requireExact()
}

func TestAMurmur2JobsVNodesAreKafkasPartitions(t *testing.T) {
	c := start(t, meta.Config{CheckpointInterval: 50 * time.Millisecond})
	c.engines("A", "B")
	p := c.pipe(nil)
	c.Create(p.spec(""))
	p.send(20)
	require.Equal(t, metadv1.Hash_HASH_MURMUR2, c.Job("pipe").GetHash())

	c.server.Restart() // the hash is stored
	ctx, stop := context.WithCancel(c.Ctx())
	defer stop()
	cache, err := c.CacheMapping(ctx, "pipe/count")
	require.NoError(t, err)
	for key, partition := range p.partitions {
		at, err := c.Scale.Locate(ctx, &metadv1.LocateRequest{Fragment: "pipe/count", Key: []byte(key)})
		require.NoError(t, err)
		require.EqualValues(t, partition, at.GetVnode())
		require.Equal(t, at.GetActorId(), cache.OwnerOfString(key).ActorID)
		require.Equal(t, at.GetActorId(), cache.Owner([]byte(key)).ActorID)
	}

	// A job with the default hash feeds it by its hash, or count would get keys that it does not own.
	c.Create(&metadv1.JobSpec{Name: "up", Fragments: []*metadv1.FragmentSpec{{Name: "read", Operator: "sequence", Source: true, Config: []byte(`{"rate": 500}`)}}})
	down := graph("down", "", "up/read -> count")
	down.Hash, down.Fragments[0].Operator = metadv1.Hash_HASH_MURMUR2, "count"
	c.Create(down)
	for range 3 {
		c.AwaitCheckpoint("down")
	}
	c.requireNoRestart("down")
}

func TestKafkaOverTLSAndSASLWithSecretsFromTheNode(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			c := start(t, meta.Config{CheckpointInterval: 50 * time.Millisecond})
			c.engines("A")
			authority := certs.NewAuthority()
			own := []tls.Certificate{authority.Issue("127.0.0.1")}
			p := c.pipe([]kfake.Opt{
				kfake.TLS(&tls.Config{Certificates: own, ClientCAs: authority.Pool(), ClientAuth: tls.RequireAndVerifyClientCert}),
				kfake.EnableSASL(), kfake.Superuser(mechanism, "app", "right-password"), kfake.Superuser("PLAIN", "test", "test"),
			}, kgo.DialTLSConfig(&tls.Config{Certificates: own, RootCAs: authority.Pool()}), kgo.SASL(plain.Auth{User: "test", Pass: "test"}.AsMechanism()))
			require.NoError(t, certs.Save(authority.Certificate, filepath.Join(c.secretsDir, "ca")))
			require.NoError(t, certs.Save(authority.Issue("app"), filepath.Join(c.secretsDir, "app")))
			spec := p.spec(`, "tls": {"ca": {"secret_file": "ca.pem"}, "cert": {"secret_file": "app.pem"}, "key": {"secret_file": "app.key"}},
				"sasl": {"mechanism": "` + strings.ToLower(mechanism) + `", "username": "app", "password": {"secret_file": "login.txt"}}`)
			c.refused(codes.FailedPrecondition, "sasl: password: look in the secrets folder", c.creating(spec))
			c.refused(codes.FailedPrecondition, "login.txt", c.creating(spec))

			require.NoError(t, os.WriteFile(filepath.Join(c.secretsDir, "login.txt"), []byte("right-password\n"), 0o600))
			c.Create(spec)
			p.send(20)
			p.requireExact()
		})
	}
}

func TestASinkToAMissingTopicSaysSo(t *testing.T) {
	c := start(t, meta.Config{CheckpointInterval: 50 * time.Millisecond})
	c.engines("A")
	p := c.pipe(nil)
	spec := p.spec("")
	spec.Fragments[2].Config = []byte(strings.Replace(string(spec.Fragments[2].GetConfig()), `"out"`, `"missing"`, 1))
	if _, err := c.creating(spec)(); err != nil {
		require.ErrorContains(t, err, "UNKNOWN_TOPIC_OR_PARTITION")
	}
	p.send(20) // If the broker was slow to answer at first, the first write finds out.
	c.AwaitJob("pipe", "says why", func(j *metadv1.Job) bool { return strings.Contains(j.GetLastError(), "UNKNOWN_TOPIC_OR_PARTITION") })
}
