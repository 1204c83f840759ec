package render

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// Savepoints writes a table of savepoints.
func (p *Printer) Savepoints(savepoints []*metadv1.Savepoint, now time.Time) {
	if len(savepoints) == 0 {
		p.Linef("There are no savepoints. Take one with: metad savepoint create JOB NAME")
		return
	}
	rows := []row{{"NAME", "EPOCH", "AGE", "STATE", "JOBS"}}
	for _, s := range savepoints {
		rows = append(rows, row{s.Name, s.Epoch, age(s, now), stateSize(s), savedJobs(s)})
	}
	p.table(rows)
}

// Savepoint writes one savepoint, with its fragments.
func (p *Printer) Savepoint(s *metadv1.Savepoint, now time.Time) {
	p.table([]row{
		{"Savepoint:", s.Name},
		{"Jobs:", savedJobs(s)},
		{"Epoch:", s.Epoch},
		{"Taken:", s.CreatedAt.AsTime().Format(time.RFC3339) + ", " + age(s, now) + " ago"},
		{"State:", stateSize(s)},
	})
	rows := []row{{"FRAGMENT", "OPERATOR", "ACTORS", "VNODES", "SPLITS FINISHED", "UNFINISHED"}}
	for _, f := range s.Fragments {
		r := row{f.Name, f.Operator, f.Actors, f.VnodeCount}
		if f.Source {
			r = append(r, f.SplitsFinished, f.SplitsUnfinished)
		} else {
			r = append(r, "", "")
		}
		rows = append(rows, r)
	}
	p.section(rows)
}

func age(s *metadv1.Savepoint, now time.Time) string {
	return max(now.Sub(s.CreatedAt.AsTime()), 0).Round(time.Second).String()
}

func stateSize(s *metadv1.Savepoint) string {
	if s.StateBytes == nil {
		return unknown
	}
	return byteCount(wrapperspb.Double(float64(*s.StateBytes)))
}

func savedJobs(s *metadv1.Savepoint) string {
	names := slices.Clone(s.Jobs)
	for i, name := range names {
		if slices.Contains(s.DroppedJobs, name) {
			names[i] += " (dropped)"
		}
	}
	return listed(names)
}
