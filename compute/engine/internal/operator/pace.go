package operator

import "time"

// burst is how much unused time a paced reader may make up for.
const burst = 50 * time.Millisecond

// pace holds a reader to a number of records a second. A rate of 0 is no limit.
type pace struct {
	rate   float64
	credit float64
	last   time.Time
}

// allowance returns how many records may be read now, up to limit.
func (p *pace) allowance(now time.Time, limit int) int {
	if p.rate == 0 {
		return limit
	}
	if p.last.IsZero() {
		p.credit, p.last = 1, now
	}
	p.credit, p.last = min(p.credit+now.Sub(p.last).Seconds()*p.rate, 1+burst.Seconds()*p.rate), now
	return int(min(p.credit, float64(limit)))
}

func (p *pace) spend(records int) { p.credit -= float64(records) }

// wait returns the time until the next record is allowed. Short waits are rounded up,
// so that a fast reader works in batches.
func (p *pace) wait() time.Duration {
	if p.rate == 0 || p.credit >= 1 {
		return 0
	}
	return max(time.Duration(min((1-p.credit)/p.rate, 3600)*float64(time.Second)), time.Millisecond)
}
