package weighted

const (
	// shortestPause is the fewest samples between two changes.
	shortestPause = 3
	// After a burst of changes, there is at most one in every steadyPause samples.
	burst, steadyPause = 4, 15
)

// A Pace bounds how often one job is changed, however fast its load shifts, and whatever its workers
// report. The zero value allows a change.
type Pace struct {
	// Both count down with each sample. A change adds steadyPause to the debt.
	pause, debt int
}

// Tick counts a sample, and reports whether a change may be made.
func (p *Pace) Tick() bool {
	p.pause, p.debt = max(0, p.pause-1), max(0, p.debt-1)
	return p.pause == 0 && p.debt <= (burst-1)*steadyPause
}

// Changed counts a change.
func (p *Pace) Changed() { p.pause, p.debt = shortestPause, p.debt+steadyPause }
