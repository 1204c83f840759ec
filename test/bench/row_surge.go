package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
)

const surgeRate, surgeFactor = 400, 4

// surge is a source of one split, into which records arrive at a steady rate that jumps once.
type surge struct{ Began, Jumps time.Time }

func newSurge(config []byte) (engine.Source, error) {
	var s surge
	return &s, json.Unmarshal(config, &s)
}

func (s *surge) arrived() int64 {
	return int64(surgeRate * (time.Since(s.Began) + (surgeFactor-1)*max(0, time.Since(s.Jumps))).Seconds())
}

func (*surge) List(context.Context, []byte, int) (compute.Listing, error) {
	return compute.Listing{Splits: []compute.Split{{ID: "all", Endless: true}}}, nil
}

func (s *surge) Open(_ string, _ []byte, offset int64) (engine.Reader, error) {
	return &surgeReader{source: s, next: offset}, nil
}

func (*surge) LagUnit() compute.LagUnit { return compute.LagMessages }

func (s *surge) Lag(_ string, _ []byte, offset int64) (uint64, bool) {
	return uint64(max(0, s.arrived()-offset)), true
}

type surgeReader struct {
	source *surge
	next   int64
}

func (r *surgeReader) Read(limit int, emit func([]byte)) (int64, error) {
	for end := min(r.next+int64(limit), r.source.arrived()); r.next < end; r.next++ {
		emit(strconv.AppendInt(nil, r.next, 10))
	}
	return r.next, nil
}

func (*surgeReader) Endless() bool { return true }
func (*surgeReader) Close()        {}

func measureSurge(b *bench) {
	// Reports come five times as often as by default, to keep the row short.
	interval, costs := b.loadInterval/5, []time.Duration{4 * time.Millisecond, 2 * time.Millisecond, 6 * time.Millisecond}
	c := b.startCluster(DaemonConfig{CheckpointInterval: b.interval, LoadInterval: interval})
	c.addNodes(4)
	input := surge{Began: time.Now(), Jumps: time.Now().Add(15 * interval)}
	spec := chain("j", len(costs)+1, 1, 256)
	spec.Parallelism, spec.Autoscale = "load", &metadv1.Autoscale{DownAfter: durationpb.New(5 * interval)}
	spec.Fragments[0] = &metadv1.FragmentSpec{Name: "f0", Operator: "surge", Source: true, Config: must(json.Marshal(input))}
	for i, cost := range costs {
		spec.Fragments[i+1].Operator, spec.Fragments[i+1].Config = "delay", fmt.Appendf(nil, `{"each": %q}`, cost)
	}
	c.create(1, spec)

	// A size is right if it keeps up, and has at most a fifth more actors than the target asks for.
	wrong := func() (groups float64) {
		for i, f := range must(c.GetJob(b.ctx, "j")).GetFragments()[1:] {
			work, actors := surgeRate*surgeFactor*costs[i].Seconds(), float64(len(f.GetActors()))
			if actors < work || actors > math.Ceil(1.2*work/0.9) {
				groups++
			}
		}
		return groups
	}
	time.Sleep(time.Until(input.Jumps))
	end := input.Jumps.Add(30 * interval)
	b.await(interval/4, func() bool { return c.resizesSince(input.Jumps) > 0 && (wrong() == 0 || time.Now().After(end)) })
	changes := c.resizesSince(input.Jumps)
	time.Sleep(time.Until(end))
	c.checkUndisturbed()
	b.report(
		figure{"changes until three stages have the right sizes for four times the input", count, changes, 0, atMost(3)},
		figure{"groups with a wrong size after 30 load intervals", count, wrong(), 0, atMost(0)},
		figure{what: "all changes in those intervals", unit: count, ours: c.resizesSince(input.Jumps)},
	)
}

func (c *cluster) resizesSince(t time.Time) (n float64) {
	for event, err := range c.ListEvents(c.ctx, 0, false) {
		if must(event, err).GetKind() == "scale_by_load" && event.GetTime().AsTime().After(t) {
			n++
		}
	}
	return n
}
