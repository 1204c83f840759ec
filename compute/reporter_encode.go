package compute

import (
	"unicode/utf8"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// figuresPerReport is about where a LoadReport is cut, so that answers do not wait long behind one.
const figuresPerReport = 1 << 15

func encodeLoad(load ActorLoad) *metadv1.ActorReport {
	report := &metadv1.ActorReport{
		RecordsIn: load.RecordsIn, RecordsOut: load.RecordsOut,
		VnodeLoads: load.VNodeLoads, VnodeStateBytes: load.VNodeStateBytes, LagUnit: load.LagUnit,
	}
	if load.Busy != nil {
		report.BusySeconds = new(load.Busy.Seconds())
	}
	if load.Blocked != nil {
		report.BlockedSeconds = new(load.Blocked.Seconds())
	}
	for _, split := range load.Splits {
		if utf8.ValidString(split.ID) { // Any other is no split's id, and would fail the stream.
			report.Splits = append(report.Splits, &metadv1.SplitReport{Id: split.ID, Load: split.Load, Lag: split.Lag})
		}
	}
	return report
}

// cutReports packs jobs' figures into reports of a moderate size. A large job spans several.
func cutReports(jobs []*metadv1.JobReport) (reports []*metadv1.LoadReport) {
	room := 0
	for _, job := range jobs {
		var part *metadv1.JobReport
		for _, actor := range job.Actors {
			if room <= 0 {
				reports, room, part = append(reports, &metadv1.LoadReport{}), figuresPerReport, nil
			}
			if part == nil {
				part = &metadv1.JobReport{JobId: job.JobId, Run: job.Run, Seconds: job.Seconds}
				last := reports[len(reports)-1]
				last.Jobs = append(last.Jobs, part)
			}
			part.Actors = append(part.Actors, actor)
			room -= 1 + len(actor.VnodeLoads) + len(actor.VnodeStateBytes) + len(actor.Splits)
		}
	}
	return reports
}
