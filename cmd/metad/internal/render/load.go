package render

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const clearScreen = "\x1b[H\x1b[2J"

// NextFrame begins a view that is shown again and again. On a terminal it replaces the last one.
func (p *Printer) NextFrame(now time.Time) {
	if p.IsTerminal() {
		p.write(clearScreen)
	} else {
		p.write("\n")
	}
	p.Linef("At %s", now.Format(time.TimeOnly))
}

// ClusterLoad writes the jobs and the workers, the busiest first.
func (p *Printer) ClusterLoad(c *metadv1.ClusterLoad) {
	jobs := []row{{"JOB", "STATE", "RECORDS/S", "BUSY", "BLOCKED", "LAG", "STATE SIZE", "BOTTLENECK"}}
	for _, j := range highestFirst(c.Jobs, (*metadv1.JobLoad).GetBusy) {
		var bottlenecks []string
		for _, name := range j.Bottlenecks {
			bottlenecks = append(bottlenecks, strings.TrimPrefix(name, j.Name+"/"))
		}
		jobs = append(jobs, row{
			j.Name, State(j.State), amount(j.RecordsPerSecond), percent(j.Busy), percent(j.Blocked),
			lag(j.Lag, j.LagUnit), byteCount(j.StateBytes), listed(bottlenecks),
		})
	}
	p.table(jobs)

	workers := []row{{"WORKER", "ACTORS", "REPORTING", "BUSY ACTORS", "BUSIEST", "RECORDS/S", "STATE SIZE"}}
	for _, w := range highestFirst(c.Workers, (*metadv1.WorkerLoad).GetBusyActors) {
		workers = append(workers, row{
			w.Name, w.Actors, w.ReportingActors, ratio(w.BusyActors), percent(w.MaxBusy), amount(w.RecordsInPerSecond), byteCount(w.StateBytes),
		})
	}
	p.section(workers)
}

// JobLoad writes a job's fragments, and says in words what limits the job.
func (p *Printer) JobLoad(j *metadv1.JobLoad, names Names) {
	rows := []row{{"FRAGMENT", "ACTORS", "IN/S", "OUT/S", "BUSY", "BUSIEST", "BLOCKED", "SKEW", "STATE SIZE", "LAG"}}
	for _, f := range j.Fragments {
		rows = append(rows, row{
			f.Name, len(f.Actors), amount(f.RecordsInPerSecond), amount(f.RecordsOutPerSecond),
			percent(f.Busy), percent(f.MaxBusy), percent(f.Blocked), ratio(f.Skew), byteCount(f.StateBytes), lag(f.Lag, f.LagUnit),
		})
	}
	p.table(rows)
	p.write("\n")
	p.findings(j, names)
}

func (p *Printer) findings(j *metadv1.JobLoad, names Names) {
	if j.State != metadv1.JobState_JOB_STATE_RUNNING {
		p.Linef("The job is %s.", State(j.State))
		return
	}
	var actors, reporting int
	for _, f := range j.Fragments {
		actors, reporting = actors+len(f.Actors), reporting+int(f.ReportingActors)
		if f.Bottleneck && len(f.Actors) > 0 {
			busiest := highestFirst(f.Actors, (*metadv1.ActorLoad).GetBusy)[0]
			p.Linef("The bottleneck is %s: its actor %d, on %s, is busy %s of the time.", f.Name, busiest.Id, names.of(busiest.WorkerId), percent(busiest.Busy))
		}
	}
	for _, name := range j.Bottlenecks {
		if other, _, _ := strings.Cut(name, "/"); other != j.Name {
			p.Linef("The bottleneck is %s, which reads this job. See: metad top %s", name, other)
		}
	}
	switch {
	case len(j.Bottlenecks) > 0 || j.Busy == nil:
	case j.Blocked.GetValue() >= 0.5:
		p.Linef("Fragments are blocked, but none of this job's is saturated: look at the jobs that read it, and at the network.")
	default:
		p.Linef("No fragment is a bottleneck.")
	}
	for _, f := range j.Fragments {
		if len(f.HotVnodes) > 0 && f.HotVnodes[0].Dominant {
			hot := f.HotVnodes[0]
			p.Linef("Vnode %d dominates %s with %.0f%% of its load, on %s. More actors cannot share one vnode.",
				hot.Vnode, f.Name, 100*hot.Share, names.of(hot.WorkerId))
		}
	}
	if reporting < actors {
		p.Linef("%d of %d actors have no recent report. Workers report every %v, if their engine measures load.",
			actors-reporting, actors, j.Interval.AsDuration())
	}
}

// ActorLoads writes a table of a job's actors, and one of the splits that are furthest behind.
func (p *Printer) ActorLoads(j *metadv1.JobLoad, names Names) {
	actors := []row{{"FRAGMENT", "ACTOR", "WORKER", "IN/S", "OUT/S", "BUSY", "BLOCKED", "STATE SIZE", "LAG"}}
	splits := []row{{"FRAGMENT", "ACTOR", "SPLIT", "LOAD/S", "LAG"}}
	for _, f := range j.Fragments {
		for _, a := range f.Actors {
			actors = append(actors, row{
				f.Name, a.Id, names.of(a.WorkerId), amount(a.RecordsInPerSecond), amount(a.RecordsOutPerSecond),
				percent(a.Busy), percent(a.Blocked), byteCount(a.StateBytes), lag(a.Lag, f.LagUnit),
			})
		}
		for _, s := range f.Splits {
			splits = append(splits, row{f.Name, s.ActorId, s.Id, amount(s.Load), lag(s.Lag, f.LagUnit)})
		}
	}
	p.section(actors)
	p.section(splits)
}

// HotVNodes writes a table of each fragment's hottest vnodes.
func (p *Printer) HotVNodes(j *metadv1.JobLoad, names Names) {
	rows := []row{{"FRAGMENT", "VNODE", "SHARE", "ACTOR", "WORKER"}}
	for _, f := range j.Fragments {
		for _, hot := range f.HotVnodes {
			rows = append(rows, row{f.Name, hot.Vnode, share(hot.Share), hot.ActorId, names.of(hot.WorkerId)})
		}
	}
	p.section(rows)
}

// Checkpoints writes a table of a job's checkpoints.
func (p *Printer) Checkpoints(checkpoints []*metadv1.Checkpoint, names Names) {
	rows := []row{{"EPOCH", "COMMITTED", "TOOK", "SIZE", "SLOWEST WORKER"}}
	for _, c := range checkpoints {
		rows = append(rows, row{
			c.Epoch, c.CommittedAt.AsTime().Local().Format(time.DateTime), c.Duration.AsDuration().Round(100 * time.Microsecond),
			byteCount(c.Bytes), names.of(c.SlowestWorkerId),
		})
	}
	p.table(rows)
}

// highestFirst returns the items in descending order of a figure, and those that lack it last.
func highestFirst[T any](items []T, of func(T) figure) []T {
	rank := func(item T) float64 {
		if of(item) == nil {
			return -1
		}
		return of(item).Value
	}
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(rank(b), rank(a)) })
}
