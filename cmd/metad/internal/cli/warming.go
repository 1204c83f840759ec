package cli

import (
	"context"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/internal/render"
)

const (
	// warmingPoll is how often a bar is redrawn. A change that takes less draws none.
	warmingPoll = 250 * time.Millisecond
	// drainLineEvery spaces the lines of a drain that goes to a log, if only their reasons differ.
	drainLineEvery = 2 * time.Second
)

// warmingBar has every request for a change draw a bar on a terminal, while state is being copied.
func warmingBar(to *render.Printer) grpc.DialOption {
	var drawing sync.Mutex // of several calls at once, one draws
	return grpc.WithChainUnaryInterceptor(func(
		ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
	) error {
		if _, changes := reply.(*metadv1.Outcome); changes && to.IsTerminal() && drawing.TryLock() {
			defer drawing.Unlock()
			watching, stop := context.WithCancel(ctx)
			var watcher sync.WaitGroup
			watcher.Go(func() { drawWarming(watching, to, metadv1.NewJobServiceClient(conn)) })
			defer watcher.Wait()
			defer stop()
		}
		return invoke(ctx, method, request, reply, conn, options...)
	})
}

// drawWarming redraws the bar until ctx ends. It only adorns, so it ignores errors.
func drawWarming(ctx context.Context, to *render.Printer, service metadv1.JobServiceClient) {
	defer to.EndProgress()
	for ticks := time.Tick(warmingPoll); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		var jobs []*metadv1.Job
		pages, err := service.ListJobs(ctx, &metadv1.ListJobsRequest{})
		for err == nil {
			var page *metadv1.ListJobsResponse
			page, err = pages.Recv()
			jobs = append(jobs, page.GetJobs()...)
		}
		if !to.WarmProgress(jobs) {
			to.EndProgress()
		}
	}
}

// drainProgress shows how a drain goes.
type drainProgress struct {
	to *render.Printer
	// actors were left at the last line that went to a log, at shownAt.
	actors  uint32
	shownAt time.Time
}

func (p *drainProgress) show(ctx context.Context, c *client.Client, busy []*metadv1.Worker) {
	if p.to.IsTerminal() {
		var jobs *metadv1.ListJobsResponse
		if slices.ContainsFunc(busy, func(w *metadv1.Worker) bool { return w.Waiting != "" }) {
			jobs, _ = c.ListJobs(ctx) // without it, the workers' own reasons will do
		}
		if !p.to.WarmProgress(jobs.GetJobs()) {
			p.to.DrainProgress(busy)
		}
		return
	}
	var actors uint32
	for _, w := range busy {
		actors += w.Actors
	}
	if actors != p.actors || time.Since(p.shownAt) >= drainLineEvery {
		p.actors, p.shownAt = actors, time.Now()
		p.to.DrainProgress(busy)
	}
}
