package render

import (
	"fmt"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const (
	barWidth  = 24
	clearLine = "\r\x1b[K"
)

// JobProgress shows how far a job's sources have come.
func (p *Printer) JobProgress(j *metadv1.Job) {
	var finished, known int
	whole := true // every split is known, and will end
	for _, s := range j.Sources {
		finished += int(s.SplitsFinished)
		known += int(s.SplitsFinished) + int(s.SplitsAssigned)
		whole = whole && s.ListingEnded && !s.Endless
	}
	line := fmt.Sprintf("%s is %s, epoch %d", j.Name, State(j.State), j.CommittedEpoch)
	switch {
	case known > 0 && whole:
		filled := barWidth * finished / known
		line = fmt.Sprintf("[%s%s] %d/%d splits  %s", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), finished, known, line)
	case known > 0:
		line = fmt.Sprintf("%d/%d splits so far  %s", finished, known, line)
	}
	if j.LastError != "" {
		line += ": " + j.LastError
	}
	p.showProgress(line)
}

// DrainProgress shows what is left on the workers that are being drained.
func (p *Printer) DrainProgress(workers []*metadv1.Worker) {
	p.showProgress("Draining: " + DrainState(workers))
}

// DrainState says how many actors each worker has left, and why.
func DrainState(workers []*metadv1.Worker) string {
	var states []string
	for _, w := range workers {
		state := fmt.Sprintf("%s has %s left", w.Name, counted(w.Actors, "actor"))
		if w.Waiting != "" {
			state += " (" + w.Waiting + ")"
		}
		states = append(states, state)
	}
	return listed(states)
}

// showProgress redraws one line on a terminal. Elsewhere each new line follows the last.
func (p *Printer) showProgress(line string) {
	if line == p.progress {
		return
	}
	p.progress = line
	if p.IsTerminal() {
		p.write(clearLine + shorten(escape(line), p.width-1)) // a line that wraps cannot be redrawn
	} else {
		p.Linef("%s", line)
	}
}

// EndProgress takes the line of progress off a terminal.
func (p *Printer) EndProgress() {
	if p.IsTerminal() && p.progress != "" {
		p.write(clearLine)
	}
	p.progress = ""
}
