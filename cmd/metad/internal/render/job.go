package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Jobs writes a table of jobs.
func (p *Printer) Jobs(jobs []*metadv1.Job, now time.Time) {
	rows := []row{{"ID", "NAME", "STATE", "PARALLELISM", "ACTORS", "RESTARTS", "CHECKPOINT", "LAST ERROR"}}
	for _, j := range jobs {
		rows = append(rows, row{j.Id, j.Name, State(j.State), j.Parallelism, j.ActorCount, j.Restarts, checkpoint(j, now), shorten(LastError(j, now), 70)})
	}
	p.table(rows)
}

// Job writes a job, with its fragments, edges and sources, and what holds it up.
func (p *Printer) Job(j *metadv1.Job, names Names, now time.Time) {
	rows := []row{
		{"Job:", fmt.Sprintf("%s (id %d)", j.Name, j.Id)},
		{"State:", State(j.State)},
		{"Parallelism:", j.Parallelism},
		{"Vnodes:", vnodesOf(j)},
		{"Checkpoint:", checkpoint(j, now)},
		{"Restarts:", j.Restarts},
		{"Revision:", j.Revision},
	}
	if j.LastError != "" {
		rows = append(rows, row{"Last error:", LastError(j, now)})
	}
	if j.Warming != nil {
		rows = append(rows, row{"Warming:", copied(j.Warming) + " copied ahead of a move"})
	}
	for _, h := range j.Holdups {
		rows = append(rows, row{"Held up:", holdup(h, j, names, now)})
	}
	p.table(rows)
	p.section(fragmentRows(j.Fragments, names))
	p.section(edgeRows(j.Edges))
	p.section(sourceRows(j.Sources))
}

// Actors writes a table of all a job's actors.
func (p *Printer) Actors(j *metadv1.Job, names Names) {
	rows := []row{{"ACTOR", "FRAGMENT", "WORKER", "VNODES", "SPLITS"}}
	for _, f := range j.Fragments {
		for _, a := range f.Actors {
			var spans []string
			for _, r := range a.Vnodes {
				spans = append(spans, span(r.First, r.Last))
			}
			rows = append(rows, row{a.Id, f.Name, names.of(a.WorkerId), listed(spans), listed(a.Splits)})
		}
	}
	p.section(rows)
}

func checkpoint(j *metadv1.Job, now time.Time) string {
	switch {
	case j.CommittedEpoch == 0:
		return "none"
	case j.CommittedAt == nil:
		return fmt.Sprintf("epoch %d", j.CommittedEpoch)
	default:
		return fmt.Sprintf("epoch %d, %s ago", j.CommittedEpoch, since(j.CommittedAt, now))
	}
}

func fragmentRows(fragments []*metadv1.Fragment, names Names) []row {
	rows := []row{{"FRAGMENT", "ID", "OPERATOR", "PARALLELISM", "ACTORS", "ON WORKERS"}}
	for _, f := range fragments {
		policy := f.Parallelism
		if f.Distribution == metadv1.Distribution_DISTRIBUTION_SINGLE {
			policy = "single"
		}
		actors := map[uint32]int{}
		for _, a := range f.Actors {
			actors[a.WorkerId]++
		}
		var shares []string
		for _, id := range slices.Sorted(maps.Keys(actors)) {
			shares = append(shares, fmt.Sprintf("%s:%d", names.of(id), actors[id]))
		}
		rows = append(rows, row{f.Name, f.Id, cmp.Or(f.Operator, "-"), policy, len(f.Actors), listed(shares)})
	}
	return rows
}

func edgeRows(edges []*metadv1.EdgeSpec) []row {
	rows := []row{{"EDGE", "TYPE"}}
	for _, e := range edges {
		rows = append(rows, row{e.From + " -> " + e.To, word(cmp.Or(e.Type, metadv1.EdgeType_EDGE_TYPE_HASH), "EDGE_TYPE_")})
	}
	return rows
}

func sourceRows(sources []*metadv1.SourceProgress) []row {
	rows := []row{{"SOURCE", "PHASE", "SPLITS FINISHED", "ASSIGNED", "LISTING"}}
	for _, s := range sources {
		listing := "going on"
		switch {
		case s.Stale:
			listing = "stale"
		case s.ListingEnded:
			listing = "ended"
		}
		if s.Endless {
			listing += " (endless source)"
		}
		rows = append(rows, row{s.Name, word(s.Phase, "SOURCE_PHASE_"), s.SplitsFinished, s.SplitsAssigned, listing})
	}
	return rows
}

// shorten cuts s to at most n characters.
func shorten(s string, n int) string {
	if runes := []rune(s); len(runes) > n {
		return strings.TrimRight(string(runes[:n-3]), " ") + "..."
	}
	return s
}

// vnodesOf names a job's hash only if it is not the default.
func vnodesOf(j *metadv1.Job) string {
	if j.Hash == metadv1.Hash_HASH_MURMUR2 {
		return fmt.Sprintf("%d, by murmur2", j.VnodeCount)
	}
	return fmt.Sprint(j.VnodeCount)
}
