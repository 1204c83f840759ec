package main

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
)

const (
	// A curve has a point for each half hour, and is followed in steps of the default load interval.
	curvePoint, curveStep = 30 * time.Minute, 10 * time.Second
	day                   = 24 * time.Hour
	// peakSlots is what the curve's highest point needs, and slotRate the records that an actor takes in a second.
	peakSlots, slotRate = 48, 1000
)

// readCurve returns the last column of a CSV file with a header.
func readCurve(path string) (points []float64) {
	file := must(os.Open(path))
	defer func() { _ = file.Close() }()
	for i, row := range must(csv.NewReader(file).ReadAll()) {
		if i > 0 {
			points = append(points, must(strconv.ParseFloat(row[len(row)-1], 64)))
		}
	}
	return points
}

// dailyCurve returns days with a low at night, a small peak in the morning and a large one in the evening.
func dailyCurve(days int) []float64 {
	points := make([]float64, days*int(day/curvePoint))
	for i := range points {
		turn := 2 * math.Pi * float64(i) / float64(day/curvePoint)
		points[i] = 1 + 0.6*math.Sin(turn-2.7) + 0.3*math.Sin(2*turn-2.9)
	}
	return points
}

// demand returns the slots that each step needs: the curve, with 3% of noise that lasts about a minute.
func demand(points []float64, seed uint64) (slots []float64) {
	random, top := rand.New(rand.NewPCG(seed, 0)), slices.Max(points)
	noise, memory := 0.0, math.Exp(-curveStep.Minutes())
	for i, next := range points[1:] {
		for at := time.Duration(0); at < curvePoint; at += curveStep {
			noise = memory*noise + 0.03*math.Sqrt(1-memory*memory)*random.NormFloat64()
			level := points[i] + (next-points[i])*at.Seconds()/curvePoint.Seconds()
			slots = append(slots, peakSlots*level/top*(1+noise))
		}
	}
	return slots
}

// A queue is a source and one stage that is sized by load, in simulated time. Only the sizer and the
// planner are real.
type queue struct {
	scale.Cluster
	sizer scale.Sizer
	now   time.Time
	lag   float64
	// resized says that the last step ended in a resize, so that this one's reports are thrown away.
	resized bool
}

func newQueue() *queue {
	q := &queue{Cluster: scale.Cluster{Catalog: catalog.New(), Next: catalog.IDs{Job: 1, Fragment: 1, Actor: 1}}, now: time.Unix(1e9, 0)}
	q.Catalog.PutWorker(&catalog.Worker{ID: 1, Name: "w", Parallelism: 2 * peakSlots})
	q.apply(must(scale.Create(q.Cluster, catalog.Spec{
		Name: "j", Settings: catalog.Settings{Policy: catalog.ByLoad, VNodes: 256, SplitBatch: 1},
		Fragments: []catalog.FragmentSpec{{Name: "read", Source: true, Policy: 1}, {Name: "work"}},
		Edges:     []catalog.EdgeSpec{{From: "read", To: "work"}},
	})))
	return q
}

func (q *queue) apply(plan scale.Plan) {
	q.Catalog.Revise(plan.Jobs...)
	q.Catalog.Seal() // or it would remember every edit, to store it
	q.Next = plan.Next
}

// step passes one interval with this many slots' worth of input, and returns the actors that it had.
func (q *queue) step(input float64) (actors int) {
	const pause = 20 * time.Millisecond
	read, work := q.Catalog.Job(1).Fragments[0], q.Catalog.Job(1).Fragments[1]
	actors = len(work.Layout.Actors())
	offered := input*slotRate + q.lag/curveStep.Seconds()
	rate := min(offered, float64(actors)*slotRate)
	q.now, q.lag = q.now.Add(curveStep), (offered-rate)*curveStep.Seconds()

	report := func(f *catalog.Fragment, each scale.ActorLoad) *scale.FragmentLoad {
		return &scale.FragmentLoad{
			Layout: f.Layout, Oldest: q.now, Newest: q.now, RecordsIn: rate, RecordsOut: rate, Lag: q.lag,
			Actors: slices.Repeat([]scale.ActorLoad{each}, len(f.Layout.Actors())),
		}
	}
	q.Load = &scale.Load{At: q.now, Interval: curveStep}
	if !q.resized {
		q.Load.Fragments = map[catalog.FragmentID]*scale.FragmentLoad{
			read.ID: report(read, scale.ActorLoad{Blocked: float32(min(1, q.lag))}),
			work.ID: report(work, scale.ActorLoad{Busy: float32(rate / slotRate / float64(actors))}),
		}
	}
	resizes, _ := q.sizer.Observe(q.Cluster)
	for _, r := range resizes {
		q.apply(must(r.Plan(q.Cluster)))
		q.sizer.Ended(r, q.now.Add(pause), pause, true)
	}
	q.resized = len(resizes) > 0
	return actors
}

func measureAutoscale(b *bench) {
	points := dailyCurve(b.days)
	if b.curve != "" {
		if points = readCurve(b.curve); len(points) < 2 || !(slices.Min(points) >= 0 && slices.Max(points) > 0) {
			check(errors.Newf("%s is not a curve: give a header, and a row for each half hour that ends in its input", b.curve))
		}
	}
	var hours, short, changes samples
	for seed := range b.few {
		q, steps := newQueue(), demand(points, uint64(100+seed))
		for range time.Hour / curveStep { // It starts with one actor, so it gets an hour to find its size.
			q.step(steps[0])
		}
		var used, oracle, shortSteps, resizes float64
		for _, input := range steps {
			actors := float64(q.step(input))
			used, oracle = used+actors, oracle+math.Ceil(input)
			if input > actors {
				shortSteps++
			}
			if q.resized {
				resizes++
			}
		}
		n := float64(len(steps))
		hours.add(math.Round(1000*used/oracle) / 1000)
		short.add(math.Round(1e5*shortSteps/n) / 1000)
		changes.add(math.Round(resizes / n * float64(day/curveStep)))
	}
	b.report(
		figure{"the autoscaler's slot-hours, over an oracle's", count, hours.median(), 0, atMost(1.15)},
		figure{"the percentage of the time in which it is short of slots", count, short.median(), 0, atMost(0.1)},
		figure{"its changes in a day", count, changes.median(), 0, atMost(110)},
	)
}
