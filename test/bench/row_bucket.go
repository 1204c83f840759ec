package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	_ "gocloud.dev/blob/s3blob" // for the nodes
	"golang.org/x/time/rate"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/s3fake"
)

const (
	bucketLatency   = 20 * time.Millisecond
	bucketBandwidth = 50e6
	// bucketChunk is how many bytes one request moves before the others have their turn.
	bucketChunk = 32 << 10
	// paddedKey is the length of the keys that make up this row's state.
	paddedKey = 1000
)

// A slowBucket delays each request, and has all of them share one bandwidth, in both directions.
type slowBucket struct {
	bandwidth *rate.Limiter
	// fetched is the bytes of keyed state that have been read.
	fetched atomic.Int64
}

func (s *slowBucket) serve(w http.ResponseWriter, r *http.Request, server http.Handler) {
	time.Sleep(bucketLatency)
	r.Body = slowBody{r.Body, s}
	server.ServeHTTP(slowResponse{w, s, strings.Contains(r.URL.Path, "/keyed/")}, r)
}

func (s *slowBucket) carry(bytes int) { time.Sleep(s.bandwidth.ReserveN(time.Now(), bytes).Delay()) }

type slowBody struct {
	io.ReadCloser
	bucket *slowBucket
}

func (b slowBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p[:min(len(p), bucketChunk)])
	b.bucket.carry(n)
	return n, err
}

type slowResponse struct {
	http.ResponseWriter
	bucket *slowBucket
	keyed  bool
}

func (r slowResponse) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		chunk := p[written:min(len(p), written+bucketChunk)]
		r.bucket.carry(len(chunk))
		if n, err = r.ResponseWriter.Write(chunk); r.keyed {
			r.bucket.fetched.Add(int64(n))
		}
		written += n
	}
	return written, err
}

// longestPause returns the longest time in which the sink publishes nothing, from just before do
// until two files have been published after it.
func (c *counting) longestPause(do func() error) float64 {
	c.takeOutput()
	c.await(poll, c.takeOutput)
	last, longest, done := time.Now(), time.Duration(0), make(chan error, 1)
	go func() { done <- do() }()
	for after := 0; after < 2; after += len(done) {
		c.await(poll, c.takeOutput)
		last, longest = time.Now(), max(longest, time.Since(last))
	}
	check(<-done)
	return longest.Seconds()
}

// measureBucket moves all of a count's state to a worker that has none of it.
func measureBucket(b *bench) {
	server := s3fake.Start()
	b.atEnd(server.Close)
	c := b.startCounting(timed{Fill: b.moved / paddedKey, Padding: paddedKey}, server.URL(""))
	const taker = 3
	c.nodes = append(c.nodes, c.startNode(c.node, taker))
	c.awaitWorkers(len(c.nodes))
	slow := &slowBucket{bandwidth: rate.NewLimiter(bucketBandwidth, 4*bucketChunk)}
	server.Intercept(slow.serve)

	var took samples
	c.longestPause(func() error { return nil }) // the first slow checkpoint is later than those that follow
	steady := c.longestPause(func() error {
		time.Sleep(time.Duration(b.few) * b.interval)
		return nil
	})
	slow.fetched.Store(0)
	moving := c.longestPause(func() (err error) {
		took.time(func() {
			plan := fmt.Sprintf("j/count:[%s:-4,%s:-4,%s:-4,%s:+4]", workerName(0), workerName(1), workerName(2), workerName(taker))
			_, err = c.Scale.Reschedule(c.ctx, &metadv1.RescheduleRequest{PlanText: plan})
		})
		return err
	})
	c.checkUndisturbed()
	b.report(
		figure{fmt.Sprintf("the longest pause in publishing while %s moves, against no move", bytes.format(float64(b.moved))), seconds, moving, steady, within(2)},
		figure{"the bytes that all nodes read meanwhile, against those of the keys that move", bytes, float64(slow.fetched.Load()), float64(b.moved), within(1.5)},
		figure{what: "that move, from request to answer", unit: seconds, ours: took.median()},
	)
}
