package coordinator

import (
	"fmt"
	"slices"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	"github.com/metad/metad/workerslot"
)

const (
	// windowBatches is how many batches of unfinished splits a source may have and still be listed.
	windowBatches       = 3
	firstPoll, lastPoll = 50 * time.Millisecond, time.Second
	// A listing that is not answered shows as stale, and later is asked of another worker.
	staleListing, lostListing = 10 * time.Second, time.Minute

	maxSplitID, maxSplitData, maxCursor = 4 << 10, 64 << 10, 64 << 10
	// maxSplits bounds a source's unfinished splits, since endless ones are outside the window.
	maxSplits = 1_000_000
)

// A feed pulls one source's splits from a worker, a batch at a time.
type feed struct {
	fragment catalog.FragmentID
	lister   workerslot.WorkerID
	// listing is the id of the unanswered request, if there is one.
	listing uint64
	askedAt time.Time
	// answer waits here while a change, which was planned without it, is under way.
	answer *metadv1.SplitListing
	// storing says that the last batch is not durable yet.
	storing bool

	misses    int // answers in a row that brought nothing
	notBefore time.Time
	err       string
}

func (j *job) feed(id catalog.FragmentID) *feed {
	if i := slices.IndexFunc(j.feeds, func(fd *feed) bool { return fd.fragment == id }); i >= 0 {
		return j.feeds[i]
	}
	return nil
}

// runFeeds takes in the batches that have come, and asks for those that readers will need.
func (c *Coordinator) runFeeds(f *dataflow) {
	if r := f.round; r != nil && (r.change != nil || r.stage == reporting || r.stage == confirming) {
		return
	}
	for _, j := range f.jobs {
		for _, fd := range j.feeds {
			if fd.answer != nil {
				c.takeBatch(j, fd)
			}
		}
		stored := c.head.Job(j.id)
		var phases map[catalog.FragmentID]catalog.Phase
		for _, fragment := range stored.Fragments {
			if fragment.Source == nil || fragment.Source.Ended {
				continue
			}
			if phases == nil {
				phases = stored.Phases()
			}
			if phases[fragment.ID] == catalog.Reading && wantsSplits(stored, fragment) {
				c.askForBatch(j, stored, fragment)
			}
		}
	}
}

func wantsSplits(j *catalog.Job, f *catalog.Fragment) bool {
	bounded := 0
	for _, s := range f.Source.Splits {
		if !s.Endless {
			bounded++
		}
	}
	// Small batches must not leave actors idle.
	return bounded < max(windowBatches*j.SplitBatch, 2*len(f.Layout.Actors()))
}

func (c *Coordinator) askForBatch(j *job, stored *catalog.Job, fragment *catalog.Fragment) {
	fd := j.feed(fragment.ID)
	if fd == nil {
		fd = &feed{fragment: fragment.ID}
		j.feeds = append(j.feeds, fd)
	}
	if fd.storing || !c.dueIn(j.flow, fd.notBefore) {
		return
	}
	hosts := fragment.Layout.Counts().Workers()
	first, stillHosts := slices.BinarySearch(hosts, fd.lister)
	if fd.listing != 0 && stillHosts {
		if !c.dueIn(j.flow, fd.askedAt.Add(lostListing)) {
			return
		}
		fd.err = c.overdue(fd)
		first++
	} else if fd.lister == 0 {
		first = int(fragment.ID) // spreads many sources' listings over the workers
	}
	for i := range hosts {
		if s := c.sessionOf(hosts[(first+i)%len(hosts)]); s != nil {
			fd.lister, fd.listing, fd.askedAt = s.worker, c.stamp(), c.now
			c.send(s, &metadv1.Item{Kind: &metadv1.Item_ListSplits{ListSplits: &metadv1.ListSplits{
				ListingId: fd.listing, JobId: uint32(j.id), FragmentId: uint32(fragment.ID),
				Cursor: []byte(fragment.Source.Cursor), Limit: uint32(stored.SplitBatch),
			}}})
			return
		}
	}
}

// forgetListings gives up on the answers that were to come on a worker's stream.
func (c *Coordinator) forgetListings(w workerslot.WorkerID) {
	for _, j := range c.jobsOn(w) {
		if j.forgetListings(func(lister workerslot.WorkerID) bool { return lister == w }) {
			c.stir(j.flow)
		}
	}
}

// forgetListings gives up on the answers of the listers that are gone, and reports whether any was due.
func (j *job) forgetListings(gone func(workerslot.WorkerID) bool) (forgot bool) {
	for _, fd := range j.feeds {
		if fd.listing != 0 && gone(fd.lister) {
			fd.listing, forgot = 0, true
		}
	}
	return forgot
}

func (c *Coordinator) onListing(w workerslot.WorkerID, listing *metadv1.SplitListing) {
	id := catalog.FragmentID(listing.GetFragmentId())
	stored := c.head.JobOf(id)
	if stored == nil {
		return
	}
	j := c.job(stored.ID)
	if fd := j.feed(id); fd != nil && fd.listing != 0 && fd.listing == listing.GetListingId() && fd.lister == w {
		fd.listing, fd.answer = 0, listing
		c.stir(j.flow)
	}
}

// takeBatch assigns and stores a feed's answer, and delivers it once that is durable.
func (c *Coordinator) takeBatch(j *job, fd *feed) {
	listing, stored := fd.answer, c.head.Job(j.id)
	fragment := *stored.Fragment(fd.fragment)
	before := fragment.Source
	fd.answer, fd.err = nil, checkListing(listing, before, stored.SplitBatch)
	if fd.err != "" {
		fd.err = c.quote(j, fd.lister, fd.err)
	}
	var news []catalog.SplitID
	if fd.err == "" && !relistsWithdrawn(listing, before) {
		fragment.Source, news = extend(c.cluster(), fd.fragment, listing)
	}
	if len(news) > 0 {
		fd.misses = 0
	} else {
		fd.misses++
		fd.notBefore = c.now.Add(backOff(fd.misses, firstPoll, lastPoll))
	}
	after := fragment.Source
	if len(news) == 0 && after.Cursor == before.Cursor && after.Ended == before.Ended && after.Endless == before.Endless {
		return
	}
	c.head.PutJob(stored.With(&fragment))
	fd.storing = true
	c.whenDurable(func() {
		fd.storing = false
		if j.feed(fd.fragment) == fd { // the job has not stopped meanwhile
			c.deliver(j, fd.fragment, news)
			c.stir(j.flow)
		}
	})
}

// checkListing returns what is wrong with a worker's listing, if anything.
func checkListing(l *metadv1.SplitListing, source *catalog.Source, limit int) string {
	switch {
	case l.GetError() != "":
		return clip(l.GetError())
	case len(l.GetSplits()) > limit:
		return fmt.Sprintf("the worker listed %d splits when asked for %d", len(l.GetSplits()), limit)
	case len(l.GetCursor()) > maxCursor:
		return fmt.Sprintf("the cursor is over %d bytes", maxCursor)
	case len(source.Splits)+len(l.GetSplits()) > maxSplits:
		return fmt.Sprintf("there are over %d unfinished splits", maxSplits)
	}
	for _, s := range l.GetSplits() {
		if s.GetId() == "" || len(s.GetId()) > maxSplitID || len(s.GetPreferredWorker()) > maxSplitID || len(s.GetData()) > maxSplitData {
			return fmt.Sprintf("split %.100q needs an id of 1 to %d bytes, and at most %d of data", s.GetId(), maxSplitID, maxSplitData)
		}
	}
	return ""
}

// relistsWithdrawn reports whether a listing brings back a split that its reader has yet to let go.
// Such a listing is asked for again later: to ignore the split would lose it.
func relistsWithdrawn(l *metadv1.SplitListing, source *catalog.Source) bool {
	return slices.ContainsFunc(l.GetSplits(), func(s *metadv1.Split) bool {
		i, found := source.Find(catalog.SplitID(s.GetId()))
		return found && source.Splits[i].Withdrawn
	})
}

// extend returns a fragment's source after a listing, and the splits that it added or withdrew.
func extend(cluster scale.Cluster, id catalog.FragmentID, l *metadv1.SplitListing) (*catalog.Source, []catalog.SplitID) {
	before := cluster.Catalog.Fragment(id).Source
	endless := before.Endless || l.GetEndless()
	var listed []catalog.Split
	var news []catalog.SplitID
	for _, s := range l.GetSplits() {
		split := catalog.Split{
			ID: catalog.SplitID(s.GetId()), Data: string(s.GetData()), Size: s.GetSize(),
			Preferred: s.GetPreferredWorker(), Endless: s.GetEndless(),
		}
		if _, known := before.Find(split.ID); !known {
			listed, news, endless = append(listed, split), append(news, split.ID), endless || split.Endless
		}
	}
	after := *before
	if len(listed) > 0 {
		after = *scale.Assign(cluster, id, listed)
	}
	after.Cursor, after.Ended, after.Endless = string(l.GetCursor()), !l.GetHasMore(), endless
	if len(l.GetWithdrawnIds()) > 0 {
		after.Splits = slices.Clone(after.Splits)
	}
	for _, id := range l.GetWithdrawnIds() {
		if i, found := after.Find(catalog.SplitID(id)); found && !after.Splits[i].Withdrawn {
			after.Splits[i].Withdrawn = true
			news = append(news, catalog.SplitID(id))
		}
	}
	slices.Sort(news)
	return &after, slices.Compact(news)
}

// feedTrouble says why a source's new splits are going unnoticed, if they are.
func (c *Coordinator) feedTrouble(f *dataflow, fd *feed) string {
	trouble := fd.err
	if fd.listing != 0 && c.dueIn(f, fd.askedAt.Add(staleListing)) {
		trouble = c.overdue(fd)
	}
	if trouble == "" {
		return ""
	}
	return fmt.Sprintf("listing %s: %s", c.head.FragmentName(fd.fragment), trouble)
}

func (c *Coordinator) overdue(fd *feed) string {
	return fmt.Sprintf("worker %s has not answered", c.workerName(fd.lister))
}
