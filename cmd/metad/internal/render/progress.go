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
		line = fmt.Sprintf("%s %d/%d splits  %s", bar(float64(finished), float64(known)), finished, known, line)
	case known > 0:
		line = fmt.Sprintf("%d/%d splits so far  %s", finished, known, line)
	}
	if j.LastError != "" && !j.LastErrorPast {
		line += ": " + j.LastError
	}
	p.showProgress(line)
}

// bar draws how much of a whole is done.
func bar(done, whole float64) string {
	filled := int(barWidth * min(done/max(whole, 1), 1))
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", barWidth-filled) + "]"
}

// WarmProgress shows how much state has been copied ahead of a move, over those of the jobs that are
// warming. It reports whether any is, and shows nothing otherwise.
func (p *Printer) WarmProgress(jobs []*metadv1.Job) bool {
	var names []string
	all := &metadv1.Warming{}
	for _, j := range jobs {
		if j.Warming != nil {
			names = append(names, j.Name)
			all.BytesDone += j.Warming.BytesDone
			all.BytesTotal += j.Warming.BytesTotal
		}
	}
	if len(names) > 0 {
		p.showProgress(fmt.Sprintf("%s %s  warming %s", bar(float64(all.BytesDone), float64(all.BytesTotal)), copied(all), listed(names)))
	}
	return len(names) > 0
}

func copied(w *metadv1.Warming) string { return size(w.BytesDone) + " of " + size(w.BytesTotal) }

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
