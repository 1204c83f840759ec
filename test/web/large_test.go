package web

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
)

// startLarge starts 1,000 workers and 2,500 jobs. The job "wide" has actors on every worker.
func startLarge(b *testing.B) *cluster {
	c := startCluster(b, meta.Config{CheckpointInterval: time.Second, WorkerTimeout: time.Minute})
	for i := range 1000 {
		c.launch(compute.Config{Name: fmt.Sprint("w", i+1), Parallelism: 2 + i%3, Labels: map[string]string{"zone": fmt.Sprint("z", i%5)}})
	}
	c.await("/v1/status", `"workers":1000,`)
	var creating errgroup.Group
	creating.SetLimit(64)
	for i := range 2500 {
		spec := &metadv1.JobSpec{
			Name: fmt.Sprint("job-", i), Parallelism: fmt.Sprint(1 + i%7),
			Fragments: []*metadv1.FragmentSpec{{Name: "read"}, {Name: "count"}}, Edges: []*metadv1.EdgeSpec{{From: "read", To: "count"}},
		}
		if i == 0 {
			spec.Name, spec.Parallelism, spec.Vnodes = "wide", "adaptive", new(uint32(32768))
		}
		creating.Go(func() error {
			_, err := c.Client.Jobs.CreateJob(b.Context(), &metadv1.CreateJobRequest{Spec: spec})
			return err
		})
	}
	require.NoError(b, creating.Wait())
	return c
}

// BenchmarkLargeCluster times each page from an empty tab until its content shows, while the cluster checkpoints.
func BenchmarkLargeCluster(b *testing.B) {
	page, c := newTab(b), startLarge(b)
	load := func(name, hash, selector, text string) {
		b.Run(name, func(b *testing.B) {
			page := tab{b, page.ctx}
			for b.Loop() {
				page.open("about:blank")
				page.open(c.url + hash)
				page.shows(selector, text)
			}
			page.shoot("large-" + name)
		})
	}
	load("overview", "/", ".tile", "2,500 running")
	load("workers", "/#/workers", ".pager", "of 1,000")
	load("jobs", "/#/jobs", ".pager", "of 2,500")
	load("job", "/#/jobs/wide/count", ".pager", "of 1,000")

	actors := 10
	b.Run("dry-run", func(b *testing.B) {
		page := tab{b, page.ctx}
		page.open("about:blank")
		page.open(c.url + "/#/jobs/wide/count")
		for b.Loop() {
			actors++
			page.enter(".stepper input", fmt.Sprint(actors))
			page.reads(".outcome .primary:enabled", "Apply")
		}
		page.shoot("large-dry-run")
	})
	b.Run("metrics", func(b *testing.B) {
		for b.Loop() {
			site{b, c.url}.get("/metrics")
		}
	})
}
