package main

import (
	"context"
	"math"
	"os"
	"slices"
	"time"
)

// patience bounds a row, apart from the soak's own length.
const patience = 10 * time.Minute

// A bench is one row while it runs. Like a test, it ends at the first error: see check.
type bench struct {
	size
	ctx       context.Context
	name, dir string
	profiles  string
	figures   []figure
	cleanups  []func()
}

type failure struct{ error }

// check ends the row if there is an error. Only the row's own goroutine may call it.
func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (r row) run(ctx context.Context, s size, profiles string) (_ []figure, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience+s.soak)
	b := &bench{size: s, ctx: ctx, name: r.name, profiles: profiles}
	defer func() {
		cancel()
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		default:
			panic(p)
		}
	}()
	b.dir = must(os.MkdirTemp("", "metad-bench-"))
	b.atEnd(func() { _ = os.RemoveAll(b.dir) })
	r.measure(b)
	return b.figures, nil
}

func (b *bench) atEnd(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) folder() string { return must(os.MkdirTemp(b.dir, "")) }

func (b *bench) report(figures ...figure) { b.figures = append(b.figures, figures...) }

// await polls until a condition holds.
func (b *bench) await(every time.Duration, holds func() bool) {
	for !holds() {
		time.Sleep(every)
		check(b.ctx.Err())
	}
}

func receive[T any](b *bench, from <-chan T) T {
	select {
	case value := <-from:
		return value
	case <-b.ctx.Done():
		panic(failure{b.ctx.Err()})
	}
}

// samples are seconds, bytes or counts.
type samples []float64

func (s *samples) add(value float64) { *s = append(*s, value) }

func (s *samples) time(do func()) {
	began := time.Now()
	do()
	s.add(time.Since(began).Seconds())
}

func (s samples) median() float64 { return s.quantile(0.5) }

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}
