package sim

import (
	"container/heap"
	"math/rand/v2"
	"time"
)

// dawn is when every simulation begins.
var dawn = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A clock runs functions in the order of their times, and of their scheduling among equals.
type clock struct {
	now       time.Duration
	timers    timers
	scheduled int
}

type timer struct {
	at    time.Duration
	order int
	fire  func()
}

func (c *clock) after(d time.Duration, fire func()) {
	c.scheduled++
	c.timers = append(c.timers, timer{at: c.now + max(d, 0), order: c.scheduled, fire: fire})
	heap.Fix(&c.timers, len(c.timers)-1)
}

// tick fires the next timer, and reports false if there is none up to the deadline.
func (c *clock) tick(deadline time.Duration) bool {
	if len(c.timers) == 0 || c.timers[0].at > deadline {
		c.now = deadline
		return false
	}
	next := c.timers[0]
	heap.Pop(&c.timers)
	c.now = next.at
	next.fire()
	return true
}

// timers is a heap that is pushed to and read in place, which spares boxing each timer.
type timers []timer

func (t timers) Len() int      { return len(t) }
func (t timers) Swap(i, j int) { t[i], t[j] = t[j], t[i] }
func (t timers) Less(i, j int) bool {
	return t[i].at < t[j].at || t[i].at == t[j].at && t[i].order < t[j].order
}
func (t *timers) Push(x any) { *t = append(*t, x.(timer)) }
func (t *timers) Pop() any {
	*t = (*t)[:len(*t)-1]
	return nil
}

// dice are the one source of chance in a world.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// between returns a number from low to high, both included.
func (d dice) between(low, high int) int { return low + d.IntN(high-low+1) }

func (d dice) upTo(limit time.Duration) time.Duration {
	return 1 + time.Duration(d.Int64N(int64(limit)))
}

// pick returns one of the choices, or the zero T if there is none.
func pick[T any](d dice, choices ...T) (choice T) {
	if len(choices) > 0 {
		choice = choices[d.IntN(len(choices))]
	}
	return choice
}
