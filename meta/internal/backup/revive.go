package backup

import (
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
)

// Revive edits the catalog of a backup that was taken at one time, for it to be led again at
// another. It returns the names of the jobs that it has suspended.
//
// The cluster's id stays, since engines keep their state under it. So do receipts and tombstones,
// which tell of changes that the backup has.
func Revive(c *catalog.Catalog, taken, now time.Time) (suspended []string, err error) {
	c.NoteRestore(taken) // so that the same file can be restored again
	h, runs, ok := c.Header().SkipAhead(max(now.Sub(taken), 0), now)
	if !ok {
		return nil, errors.WithHint(errors.Newf("a backup of term %d, taken at %s, leaves no terms to use", h.Term, taken.Format(time.RFC3339)),
			"check this machine's clock")
	}
	c.SetHeader(h)

	for _, w := range slices.Collect(c.Workers()) {
		lost := *w
		lost.Lost, lost.Leaving = true, false
		c.PutWorker(&lost)
	}
	var jobs []*catalog.Job
	for old := range c.Jobs() {
		j := old.With()
		j.Rewound = false // it stays at the backup's epoch, whatever its workers have reached
		if j.Run += runs; j.State == catalog.Running {
			j.State, suspended = catalog.Suspended, append(suspended, j.Name)
		}
		jobs = append(jobs, j)
	}
	c.Revise(jobs...)
	c.AddEvent(catalog.Event{Time: now, Kind: "restored", Message: "from the backup of " + taken.UTC().Format(time.RFC3339)})
	return suspended, nil
}
