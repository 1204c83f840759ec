package rewind

import (
	"fmt"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/journal"
)

// No cluster reaches these. To skip ahead of a worker that claims more would use up the counters.
const maxTerm, maxRevision = 5_000_000_000, 1 << 62

// believable reports whether a Hello is from a process that a leader of this cluster has welcomed.
func believable(h catalog.Header, hello *metadv1.Hello) bool {
	return hello.GetClusterId() == h.ClusterID && hello.GetTerm() <= maxTerm && hello.GetRevision() <= maxRevision
}

// evidence returns what a worker knows and the catalog does not, or "". Greeted says whether this
// leader can have told the worker of its term. What dates from before the last restore is no news.
func evidence(c *catalog.Catalog, hello *metadv1.Hello, greeted bool) string {
	h, term := c.Header(), catalog.Term(hello.GetTerm())
	if !believable(h, hello) || term < h.RestoredTerm {
		return ""
	}
	for _, hosted := range hello.GetJobs() {
		if ahead := jobEvidence(c, hosted, term); ahead != "" {
			return ahead
		}
	}
	switch {
	case term > h.Term || term == h.Term && !greeted:
		return fmt.Sprintf("has seen term %d, and the store's last was %d", term, h.Term-1)
	case catalog.Revision(hello.GetRevision()) > h.Revision:
		return fmt.Sprintf("has seen revision %d, and the store has %d", hello.GetRevision(), h.Revision)
	}
	return ""
}

func jobEvidence(c *catalog.Catalog, hosted *metadv1.HostedJob, workersTerm catalog.Term) string {
	current := func(epoch uint64) bool {
		term := journal.TermOf(epoch)
		return epoch != 0 && c.Header().RestoredTerm <= term && term <= workersTerm
	}
	id := catalog.JobID(hosted.GetJobId())
	switch j := c.Job(id); {
	case !current(hosted.GetEpoch()):
	case id >= c.Header().Reserved.Job:
		return fmt.Sprintf("runs a job with the id %d, which the store has not given out", id)
	case j == nil:
	case current(hosted.GetCommittedEpoch()) && catalog.Epoch(hosted.GetCommittedEpoch()) > j.Committed:
		return fmt.Sprintf("has committed epoch %d of job %s, and the store has %d", hosted.GetCommittedEpoch(), j.Name, j.Committed)
	case catalog.Run(hosted.GetRun()) > j.Run:
		return fmt.Sprintf("has run %d of job %s, and the store has %d", hosted.GetRun(), j.Name, j.Run)
	}
	return ""
}
