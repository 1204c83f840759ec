package sim

import (
	"slices"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/meta/coordinator"
)

const (
	copiesPinned  rule = "an epoch is kept while it is copied"
	copiesBounded rule = "a worker copies a bounded amount at a time"

	maxCopies = 4
)

// A warmLedger follows what one leader has told workers of copies.
type warmLedger struct {
	// fetching has the Warms that each stream has not answered, and pins the WarmPins in force on it.
	fetching map[*stream]map[uint64]*metadv1.Warm
	pins     map[*stream]map[uint32][]uint64
	releases map[uint32][]release
}

// A release is a Commit, which lets a worker delete all of a job's older epochs but some.
type release struct {
	epoch    uint64
	kept     []uint64
	revision catalog.Revision
}

func (l *leader) warmLedger() *warmLedger {
	if l.warms.fetching == nil {
		l.warms = warmLedger{map[*stream]map[uint64]*metadv1.Warm{}, map[*stream]map[uint32][]uint64{}, map[uint32][]release{}}
	}
	return &l.warms
}

func (a *audit) beganWarm(p *process, c *warmCopy, task protocol.Warm) {
	switch {
	case !a.committed[jobEpoch{task.Job, task.Epoch}]:
		a.failf(epochChain, "%s copies epoch %d of job %d, which is not committed", p.name, task.Epoch, task.Job)
	case c.fetching || task.Epoch < c.Epoch:
		a.failf(protocolKept, "%s is given copy %d twice at once, or for an older epoch", p.name, task.ID)
	}
}

// heardOfWarms sees a report just before the coordinator does.
func (a *audit) heardOfWarms(s *stream, report *metadv1.Report) {
	for _, p := range report.GetWarmProgress() {
		fetching := s.to.warmLedger().fetching[s]
		if (p.GetFinished() || p.GetError() != "") && fetching[p.GetWarmId()].GetEpoch() == p.GetEpoch() {
			delete(fetching, p.GetWarmId())
		}
	}
}

// checkWarms holds a step's orders against those that are still in force.
func (a *audit) checkWarms(l *leader, sends []coordinator.Send) {
	if a.vnodeBytes == 0 {
		return
	}
	ledger := l.warmLedger()
	for _, send := range sends {
		s := l.streams[send.Session]
		if ledger.fetching[s] == nil {
			ledger.fetching[s], ledger.pins[s] = map[uint64]*metadv1.Warm{}, map[uint32][]uint64{}
		}
		for _, item := range send.Message.GetStep().GetItems() {
			ledger.take(s, item)
		}
		if send.Close {
			delete(ledger.fetching, s)
		}
	}
	for s, fetching := range ledger.fetching {
		if !s.open {
			continue
		}
		if len(fetching) > maxCopies {
			a.failf(copiesBounded, "%s is asked for %d copies at once", s.process.name, len(fetching))
		}
		for _, w := range fetching {
			if ledger.released(w) {
				a.failf(copiesPinned, "%s is copying epoch %d of job %d, which a worker may delete", s.process.name, w.GetEpoch(), w.GetJobId())
			}
		}
	}
}

func (ledger *warmLedger) take(s *stream, item *metadv1.Item) {
	switch kind := item.GetKind().(type) {
	case *metadv1.Item_Warm:
		ledger.fetching[s][kind.Warm.GetWarmId()] = kind.Warm
	case *metadv1.Item_EndWarm:
		delete(ledger.fetching[s], kind.EndWarm.GetWarmId())
	case *metadv1.Item_WarmPins:
		ledger.pins[s][kind.WarmPins.GetJobId()] = kind.WarmPins.GetEpochs()
	case *metadv1.Item_Commit:
		for _, id := range kind.Commit.GetJobIds() {
			if j := s.to.durable.Job(catalog.JobID(id)); j != nil && slices.Contains(s.process.spec.Capabilities, metadv1.CapabilityWarm) {
				ledger.releases[id] = append(ledger.releases[id], release{kind.Commit.GetEpoch(), ledger.pins[s][id], j.Revision})
			}
		}
	}
}

// released reports whether some worker may have deleted what a Warm reads. That is excused once the
// job has changed, since its new hosts know of no pin until the move has been planned again.
func (ledger *warmLedger) released(w *metadv1.Warm) bool {
	releases := ledger.releases[w.GetJobId()]
	first := slices.IndexFunc(releases, func(r release) bool { return r.epoch == w.GetEpoch() })
	return first >= 0 && slices.ContainsFunc(releases[first:], func(r release) bool {
		return r.revision == releases[first].revision && r.epoch > w.GetEpoch() && !slices.Contains(r.kept, w.GetEpoch())
	})
}

// warmUnrest returns something that a move has left behind on a process, or "".
func (r rest) warmUnrest(p *process) string {
	if len(p.copies) > 0 {
		return "keeps a copy of state"
	}
	for _, epochs := range r.leader.warmLedger().pins[p.stream] {
		if len(epochs) > 0 {
			return "keeps an epoch for a copy"
		}
	}
	return ""
}
