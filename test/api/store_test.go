package api

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/admin"
	"github.com/metad/metad/test/internal/await"
	"github.com/metad/metad/test/internal/harness"
)

const keyPrefix = "/metad//"

var electionKey = regexp.MustCompile(`^_(leader|sequence|daemon/.*)$`)

// startOnEtcd starts a daemon on an etcd that the test can look into, and meddle with.
func startOnEtcd(t *testing.T, cfg meta.Config, quotaBytes int64) (*cluster, *harness.Etcd) {
	// A child holds our ports and file locks until it has started, so no daemon may restart meanwhile.
	etcd := harness.StartEtcd(t, 1, quotaBytes)
	t.Parallel()
	cfg.Etcd = etcd.URLs
	return startAlone(t, cfg), etcd
}

// stored returns all of metad's records, by key.
func stored(t *testing.T, etcd *harness.Etcd) map[string]string {
	response, err := etcd.Client.Get(await.Context(t), keyPrefix, clientv3.WithPrefix())
	require.NoError(t, err)
	records := map[string]string{}
	for _, kv := range response.Kvs {
		if key := strings.TrimPrefix(string(kv.Key), keyPrefix); !electionKey.MatchString(key) {
			records[key] = string(kv.Value)
		}
	}
	return records
}

func TestACheckpointWritesTheSameBytesForTenActorsAsForTenThousand(t *testing.T) {
	c, etcd := startOnEtcd(t, meta.Config{CheckpointInterval: time.Millisecond}, 0)
	c.idlers("A", "B")
	spec := graph("j", "1", "f")
	spec.Vnodes = new(uint32(16384))
	c.Create(spec)

	bytesOfCheckpoints := func(actors string) (total int) {
		c.Must(c.scaling("j", actors)())
		ctx, cancel := context.WithCancel(c.Ctx())
		defer cancel()
		checkpoints := 0
		for changes := range etcd.Client.Watch(ctx, keyPrefix, clientv3.WithPrefix()) {
			for _, event := range changes.Events {
				if bytes.HasPrefix(event.Kv.Key, []byte(keyPrefix+"commit/")) {
					if checkpoints++; checkpoints > 200 {
						return total
					}
				}
				total += len(event.Kv.Key) + len(event.Kv.Value)
			}
		}
		require.FailNow(t, "the checkpoints have stopped")
		return 0
	}
	few := bytesOfCheckpoints("10")
	require.Equal(t, few, bytesOfCheckpoints("10000"))
	require.Less(t, few, 200*100)
}

// received counts the bytes of the messages that a connection gets.
type received struct{ atomic.Int64 }

func (r *received) HandleRPC(_ context.Context, event stats.RPCStats) {
	if in, ok := event.(*stats.InPayload); ok {
		r.Add(int64(in.Length))
	}
}
func (*received) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*received) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*received) HandleConn(context.Context, stats.ConnStats)                       {}

func TestAConfigIsStoredOnceAndSentOnce(t *testing.T) {
	c, etcd := startOnEtcd(t, meta.Config{CheckpointInterval: time.Hour}, 0)
	var got received
	c.worker(compute.Config{Name: "A", Parallelism: 256, DialOptions: []grpc.DialOption{grpc.WithStatsHandler(&got)}}, idle{})
	spec := graph("j", "256", "f")
	spec.Fragments[0].Config = bytes.Repeat([]byte("c"), 64*kib)
	c.Create(spec)
	c.Reschedule("j/f:[A:-1]")
	c.Reschedule("j/f:[A:+1]")

	size := 0
	for _, value := range stored(t, etcd) {
		size += len(value)
	}
	require.InDelta(t, 80*kib, size, 16*kib)
	require.InDelta(t, 80*kib, got.Load(), 16*kib)
}

func TestADroppedJobLeavesNoKey(t *testing.T) {
	c, etcd := startOnEtcd(t, meta.Config{}, 0)
	c.engines("A")
	spec := graph("j", "1")
	spec.Deploy, spec.MaxConcurrent, spec.SplitBatch = metadv1.Deploy_DEPLOY_PHASED, new(uint32(1)), new(uint32(10))
	spec.Fragments = append(spec.Fragments, sequence("first", `{"splits": 1000, "records": 1000, "rate": 1}`), sequence("second", `{"records": 1}`))
	for i := range 298 {
		spec.Fragments = append(spec.Fragments, &metadv1.FragmentSpec{Name: fmt.Sprint("f", i)})
	}
	c.Create(spec)
	c.AwaitJob("j", "is between batches", func(job *metadv1.Job) bool { return job.GetSources()[0].GetSplitsAssigned() > 0 })
	require.Greater(t, len(stored(t, etcd)), 300)

	c.Must(c.dropping("j", false)())
	c.reopen(meta.Config{Etcd: etcd.URLs, WorkerTimeout: time.Second}) // state is deleted at a heartbeat
	await.That(t, "its keys are gone", func() bool {
		for key := range stored(t, etcd) {
			if kind, _, _ := strings.Cut(key, "/"); !slices.Contains([]string{"format", "header", "worker", "event", "receipt"}, kind) {
				return false
			}
		}
		return true
	})
}

func TestAStoreThatCannotBeReadIsRefusedAndLeftAlone(t *testing.T) {
	c, etcd := startOnEtcd(t, meta.Config{}, 0)
	c.idlers("A")
	c.Create(graph("j", "2", "f"))
	c.server.Stop()
	put := func(key, value string) {
		_, err := etcd.Client.Put(c.Ctx(), keyPrefix+key, value)
		require.NoError(t, err)
	}
	refusal := func() error {
		daemon, err := meta.Start(c.Ctx(), meta.Config{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Etcd: etcd.URLs, LeaseTTL: time.Hour})
		if err != nil {
			return err
		}
		await.Value(t, "the daemon to give up", daemon.Done())
		return daemon.Close()
	}

	records := stored(t, etcd)
	for key, value := range records {
		put(key, "\xff\xff\xff")
		require.ErrorContains(t, refusal(), fmt.Sprintf("%q", key))
		put(key, value)
	}
	put("format", "1000")
	require.ErrorContains(t, refusal(), "the store is in format 1000")
	put("format", records["format"])
	require.Equal(t, records, stored(t, etcd))

	c.server.Restart()
	c.AwaitCheckpoint("j")
	c.requireNoRestart("j")
}

func (c *cluster) awaitFullQuota(plain *grpc.ClientConn) {
	await.That(c.t, "the status names the trouble", func() bool {
		answer, err := metadv1.NewClusterServiceClient(plain).GetStatus(c.Ctx(), &metadv1.GetStatusRequest{})
		return strings.Contains(fmt.Sprint(answer.GetWarnings(), err), "quota is full")
	})
}

func TestAJobThatOverfillsTheEmbeddedStoreIsNotAcknowledged(t *testing.T) {
	c := start(t, meta.Config{QuotaBytes: 2 * mib})
	c.idlers("A")
	c.Create(graph("j", "2", "f"))
	large, plain := graph("large", "1", "a", "b", "c"), c.dial()
	for _, f := range large.GetFragments() {
		f.Config = make([]byte, 2*mib)
	}
	answer := meanwhile(func() (*metadv1.Outcome, error) {
		return metadv1.NewJobServiceClient(plain).CreateJob(c.Ctx(), &metadv1.CreateJobRequest{Spec: large})
	})
	c.awaitFullQuota(plain)

	c.reopen(meta.Config{QuotaBytes: 64 * mib})
	require.Equal(t, codes.Unavailable, status.Code(await.Value(t, "the answer", answer)))
	c.AwaitCheckpoint("j")
	require.EqualValues(t, 1, c.Status().GetJobs())
	c.Create(large)
	c.requireNoRestart("j")
}

func TestAFullQuotaIsNamedAndServiceResumes(t *testing.T) {
	c, etcd := startOnEtcd(t, meta.Config{}, 4*mib)
	c.idlers("A")
	c.Create(graph("j", "2", "f"))
	filler := 0
	await.That(t, "another user has filled etcd", func() bool {
		filler++
		_, err := etcd.Client.Put(c.Ctx(), fmt.Sprint("/other/", filler), strings.Repeat("x", 256*kib))
		return err != nil
	})

	plain := c.dial()
	c.awaitFullQuota(plain)
	_, err := metadv1.NewScaleServiceClient(plain).Reschedule(c.Ctx(), &metadv1.RescheduleRequest{PlanText: "j/f:[A:+5]"})
	require.Equal(t, codes.Unavailable, status.Code(err))
	require.ErrorContains(t, err, "quota is full")

	deleted, err := etcd.Client.Delete(c.Ctx(), "/other/", clientv3.WithPrefix())
	require.NoError(t, err)
	_, err = etcd.Client.Compact(c.Ctx(), deleted.Header.Revision, clientv3.WithCompactPhysical())
	require.NoError(t, err)
	_, err = etcd.Client.Defragment(c.Ctx(), etcd.URLs[0])
	require.NoError(t, err)
	_, err = etcd.Client.AlarmDisarm(c.Ctx(), &clientv3.AlarmMember{})
	require.NoError(t, err)

	c.Reschedule("j/f:[A:+1]")
	c.AwaitCheckpoint("j")
	require.Equal(t, admin.Counts{"A": 3}, c.Counts("j/f"))
	c.requireNoRestart("j")
}
