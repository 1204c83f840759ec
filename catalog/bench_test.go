package catalog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	storedv1 "github.com/metad/metad/catalog/internal/stored/v1"
	"github.com/metad/metad/workerslot"
)

const largeJobs, largeActors = 2500, 1_000_000

// large returns 1,000 workers and 2,500 jobs of 4 fragments at parallelism 100, and their records.
func large(b *testing.B) (*cluster, []Record) {
	c := newCluster(b)
	for id := workerslot.WorkerID(1); id <= 1000; id++ {
		c.PutWorker(&Worker{ID: id, Name: fmt.Sprint("w", id), Parallelism: 1})
	}
	for i := range largeJobs {
		counts := workerslot.Counts{}
		for k := range 100 {
			counts[workerslot.WorkerID(1+(i*100+k)%1000)] = 1
		}
		j, next, err := c.Build(sketch(fmt.Sprint("job", i), "src = a, a > b, b = c"), c.next)
		require.NoError(b, err)
		c.next = next
		for _, f := range j.Fragments {
			f.Layout = c.spread(256, counts)
		}
		c.Revise(j)
	}
	return c, c.Seal().Write().Puts
}

func BenchmarkLoadAMillionActors(b *testing.B) {
	_, records := large(b)
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			_, err := LoadRecords(records)
			require.NoError(b, err)
		}
		size := 0
		for _, r := range records {
			size += len(r.Key) + len(r.Value)
		}
		b.ReportMetric(float64(size)/largeActors, "stored-B/actor")
	})
	b.Run("unmarshal only", func(b *testing.B) {
		messages := map[string]proto.Message{
			"worker": &storedv1.Worker{}, "job": &storedv1.Job{}, "commit": &storedv1.Commit{},
			"config": &storedv1.Config{}, "layout": &storedv1.Layout{}, "source": &storedv1.Source{},
		}
		for b.Loop() {
			for _, r := range records {
				if kind, _, ok := strings.Cut(r.Key, "/"); ok {
					if err := proto.Unmarshal(r.Value, messages[kind]); err != nil {
						b.Fatal(err)
					}
				}
			}
		}
	})
}

func BenchmarkCheckpointEveryJob(b *testing.B) {
	c, _ := large(b)
	for epoch := Epoch(1); b.Loop(); epoch++ {
		for id := JobID(1); id <= largeJobs; id++ {
			c.Checkpoint(id, epoch, noon)
		}
		require.Len(b, c.Seal().Write().Puts, largeJobs)
	}
}
