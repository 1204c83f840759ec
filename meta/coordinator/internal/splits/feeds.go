// Package splits gets each source's splits from the engine, and delivers them to their readers.
//
// metad cannot list a source itself, so it asks one of the source's workers for a batch at a time,
// while the readers have few splits left. A batch is assigned, stored, and only then delivered. A
// split is forgotten with the checkpoint that follows its end. So the leader holds only a window of a
// source's splits, however many there are.
package splits

import (
	"fmt"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/retry"
	"github.com/metad/metad/meta/coordinator/internal/clock"
	"github.com/metad/metad/meta/coordinator/internal/journal"
	"github.com/metad/metad/meta/coordinator/internal/members"
	"github.com/metad/metad/meta/coordinator/internal/quote"
	"github.com/metad/metad/workerslot"
)

const (
	// windowBatches is how many batches of unfinished splits a source may have and still be listed.
	windowBatches       = 3
	firstPoll, lastPoll = 50 * time.Millisecond, time.Second
	// A listing that is not answered shows as stale, and later is asked of another worker.
	staleListing, lostListing = 10 * time.Second, time.Minute
)

// Feeds lists the sources of the running jobs.
type Feeds struct {
	clock   *clock.Clock
	journal *journal.Journal
	members *members.Registry
	jobs    map[catalog.JobID][]*feed
}

// A feed is the listing of one source.
type feed struct {
	fragment catalog.FragmentID
	lister   workerslot.WorkerID
	// listing is the id of the unanswered request, if there is one.
	listing uint64
	askedAt time.Time
	// answer waits here for the next Run, which does not come while a change is under way.
	answer *metadv1.SplitListing
	// storing says that the last batch is not durable yet.
	storing bool

	misses    int // answers in a row that brought nothing
	notBefore time.Time
	err       string
	// troubleAt is when the listing became stale, or zero while it is not.
	troubleAt time.Time
}

// NewFeeds returns Feeds that have asked for nothing yet.
func NewFeeds(c *clock.Clock, j *journal.Journal, m *members.Registry) *Feeds {
	return &Feeds{clock: c, journal: j, members: m, jobs: map[catalog.JobID][]*feed{}}
}

func (fs *Feeds) find(job catalog.JobID, id catalog.FragmentID) *feed {
	for _, fd := range fs.jobs[job] {
		if fd.fragment == id {
			return fd
		}
	}
	return nil
}

// Reset forgets the listings of a job that has stopped. They go on from the stored cursors.
func (fs *Feeds) Reset(job catalog.JobID) { delete(fs.jobs, job) }

// Run takes in the batches that have come for a running job, and asks for those that its readers
// will need. It must be called again when the timer expires.
func (fs *Feeds) Run(job catalog.JobID, timer *clock.Timer) {
	for _, fd := range fs.jobs[job] {
		if fd.answer != nil {
			fs.store(job, fd)
		}
	}
	stored := fs.journal.Head().Job(job)
	var phases map[catalog.FragmentID]catalog.Phase
	for _, fragment := range stored.Fragments {
		if fragment.Source == nil || fragment.Source.Ended {
			continue
		}
		if phases == nil {
			phases = stored.Phases()
		}
		if phases[fragment.ID] == catalog.Reading && needsSplits(stored, fragment) {
			fs.ask(stored, fragment, timer)
		}
	}
}

func needsSplits(j *catalog.Job, f *catalog.Fragment) bool {
	bounded := 0
	for _, s := range f.Source.Splits {
		if !s.Endless {
			bounded++
		}
	}
	// Small batches must not leave actors idle.
	return bounded < max(windowBatches*j.SplitBatch, 2*len(f.Layout.Actors()))
}

func (fs *Feeds) ask(j *catalog.Job, fragment *catalog.Fragment, timer *clock.Timer) {
	fd := fs.find(j.ID, fragment.ID)
	if fd == nil {
		fd = &feed{fragment: fragment.ID}
		fs.jobs[j.ID] = append(fs.jobs[j.ID], fd)
	}
	if fd.storing || !timer.Due(fd.notBefore) {
		return
	}
	hosts := fragment.Layout.Counts().Workers()
	first, stillHosts := slices.BinarySearch(hosts, fd.lister)
	if fd.listing != 0 && stillHosts {
		if !timer.Due(fd.askedAt.Add(lostListing)) {
			return
		}
		fd.err = fs.unanswered(fd)
		first++
	} else if fd.lister == 0 {
		first = int(fragment.ID) // spreads many sources' listings over the workers
	}
	for i := range hosts {
		if s := fs.members.Session(hosts[(first+i)%len(hosts)]); s != nil {
			fd.lister, fd.listing, fd.askedAt = s.Worker, fs.journal.Stamp(), fs.clock.Now()
			s.ListSplits(fd.listing, j, fragment)
			return
		}
	}
}

// Abandon gives up on the answers that a job awaits from workers that are gone, and reports whether
// there were any. The next Run asks again.
func (fs *Feeds) Abandon(job catalog.JobID, gone func(workerslot.WorkerID) bool) (abandoned bool) {
	for _, fd := range fs.jobs[job] {
		if fd.listing != 0 && gone(fd.lister) {
			fd.listing, abandoned = 0, true
		}
	}
	return abandoned
}

// Receive keeps a worker's answer for the next Run of its job, which it returns. It returns 0 for an
// answer that is not awaited.
func (fs *Feeds) Receive(w workerslot.WorkerID, listing *metadv1.SplitListing) catalog.JobID {
	id := catalog.FragmentID(listing.GetFragmentId())
	j := fs.journal.Head().JobOf(id)
	if j == nil {
		return 0
	}
	fd := fs.find(j.ID, id)
	if fd == nil || fd.listing == 0 || fd.listing != listing.GetListingId() || fd.lister != w {
		return 0
	}
	fd.listing, fd.answer = 0, listing
	return j.ID
}

// store assigns the splits of a feed's answer, and puts them in the head.
func (fs *Feeds) store(job catalog.JobID, fd *feed) {
	listing, stored := fd.answer, fs.journal.Head().Job(job)
	fragment := *stored.Fragment(fd.fragment)
	before := fragment.Source
	fd.answer, fd.err = nil, checkListing(listing, before, stored.SplitBatch)
	var changed []catalog.SplitID
	if fd.err != "" {
		fd.err = quote.Error(fd.err, fs.journal.Configs(job))
	} else if !relistsWithdrawn(listing, before) {
		fragment.Source, changed = extend(fs.journal.Cluster(), fd.fragment, listing)
	}
	if len(changed) > 0 {
		fd.misses = 0
	} else {
		fd.misses++
		fd.notBefore = fs.clock.Now().Add(retry.Pause(fd.misses, firstPoll, lastPoll))
	}
	after := fragment.Source
	if len(changed) == 0 && after.Cursor == before.Cursor && after.Ended == before.Ended && after.Endless == before.Endless {
		return
	}
	fs.journal.Head().PutJob(stored.With(&fragment))
	fd.storing = fs.journal.Defer(Batch{Job: job, feed: fd, splits: changed})
}

// Trouble returns the sources of a job whose new splits are going unnoticed, and why the last one's
// are, and since when.
func (fs *Feeds) Trouble(job catalog.JobID, timer *clock.Timer) (stale []catalog.FragmentID, why string, since time.Time) {
	for _, fd := range fs.jobs[job] {
		err := fd.err
		if fd.listing != 0 && timer.Due(fd.askedAt.Add(staleListing)) {
			err = fs.unanswered(fd)
		}
		if err == "" {
			fd.troubleAt = time.Time{}
			continue
		}
		if fd.troubleAt.IsZero() {
			fd.troubleAt = fs.clock.Now()
		}
		stale, why, since = append(stale, fd.fragment), fmt.Sprintf("listing %s: %s", fs.journal.Head().FragmentName(fd.fragment), err), fd.troubleAt
	}
	return stale, why, since
}

func (fs *Feeds) unanswered(fd *feed) string {
	return fmt.Sprintf("worker %s has not answered", fs.members.Name(fd.lister))
}
