package coordinator

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

func TestEachOfTenThousandCheckpointsWritesTheSameBytesWhateverTheActors(t *testing.T) {
	const checkpoints = 10_000
	few, many := checkpointSizes(t, 10, checkpoints), checkpointSizes(t, 10_000, checkpoints)
	require.Less(t, few[0], 100)
	for i := range checkpoints {
		require.Equal(t, few[0], few[i], "checkpoint %d of 10 actors", i)
		require.Equal(t, few[0], many[i], "checkpoint %d of 10,000 actors", i)
	}
}

// checkpointSizes returns all the bytes that are written in each interval of a job's life.
func checkpointSizes(t *testing.T, actors, checkpoints int) []int {
	r := &costRig{t: t, now: time.Unix(1e9, 0)}
	r.c = New(Config{CheckpointInterval: time.Second, CheckpointTimeout: time.Hour, WorkerTimeout: time.Hour}, catalog.New(), r.now)
	for session := range SessionID(5) {
		r.settle(Attached{session + 1, &metadv1.Hello{ProtocolVersion: 1, Name: fmt.Sprint("w", session), Parallelism: 2000, ProcessNonce: 1}})
	}
	r.settle(Requested{Caller: 1, Request: &metadv1.CreateJobRequest{Spec: &metadv1.JobSpec{
		Name: "job", Parallelism: fmt.Sprint(actors), Vnodes: new(uint32(16384)), Fragments: []*metadv1.FragmentSpec{{Name: "f"}},
	}}})
	require.Len(t, r.stored.Job(1).Fragments[0].Layout.Actors(), actors)

	sizes := make([]int, checkpoints)
	for i := range sizes {
		last := r.stored.Job(1).Committed
		r.now = r.now.Add(time.Second)
		sizes[i] = r.settle()
		require.Equal(t, last+1, r.stored.Job(1).Committed)
	}
	return sizes
}

// A costRig is a coordinator with one job, whose store and workers answer at once.
type costRig struct {
	t      *testing.T
	c      *Coordinator
	now    time.Time
	stored *catalog.Catalog
}

// settle steps until all is answered, and returns the bytes of the keys and values written.
func (r *costRig) settle(events ...Event) (size int) {
	effects := r.c.Step(r.now, events...)
	for _, answer := range effects.Answers {
		require.NoError(r.t, answer.Err)
	}
	var replies []Event
	if effects.Store != nil {
		write := effects.Store.Write()
		for _, record := range write.Puts {
			size += len(record.Key) + len(record.Value)
		}
		for _, key := range write.Deletes {
			size += len(key)
		}
		r.stored, replies = effects.Store.Catalog(), append(replies, Stored{})
	}
	for _, send := range effects.Sends {
		worker := pinRig{session: send.Session, orders: send.Message.GetStep().GetItems()}
		replies = append(replies, worker.answers())
	}
	if len(replies) > 0 {
		size += r.settle(replies...)
	}
	return size
}
