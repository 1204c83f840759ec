package catalog

import (
	"iter"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/metad/metad/workerslot"
)

// A Catalog is the state of one cluster. Lookups by id return nil for what it does not have.
type Catalog struct {
	header     Header
	workers    *btree.Map[workerslot.WorkerID, *Worker]
	jobs       *btree.Map[JobID, *Job]
	events     *btree.Map[uint64, Event]
	receipts   *btree.Map[RequestID, *Receipt]
	tombstones *btree.Map[FragmentID, tombstone]
	savepoints *btree.Map[string, *Savepoint]
	backups    *btree.Map[uint64, *Backup]

	// Indexes, derived from the above.
	workerByName   *btree.Map[string, workerslot.WorkerID]
	jobByName      *btree.Map[string, JobID]
	jobByFragment  *btree.Map[FragmentID, JobID]
	readers        *btree.Map[FragmentID, []JobID] // other jobs with an edge from the fragment, sorted
	loads          *btree.Map[workerslot.WorkerID, Load]
	pins           pinIndex
	savepointsSize int

	stored  bool     // a batch has changed something, so the store has its format and header
	sealed  *Catalog // as of the last Seal; nil in a clone
	touched touched
}

// New returns the catalog of a cluster that has stored nothing yet.
func New() *Catalog {
	c := &Catalog{
		header:        Header{Reserved: IDs{Job: 1, Fragment: 1, Actor: 1}, NextWorker: 1},
		workers:       new(btree.Map[workerslot.WorkerID, *Worker]),
		jobs:          new(btree.Map[JobID, *Job]),
		events:        new(btree.Map[uint64, Event]),
		receipts:      new(btree.Map[RequestID, *Receipt]),
		tombstones:    new(btree.Map[FragmentID, tombstone]),
		savepoints:    new(btree.Map[string, *Savepoint]),
		backups:       new(btree.Map[uint64, *Backup]),
		workerByName:  new(btree.Map[string, workerslot.WorkerID]),
		jobByName:     new(btree.Map[string, JobID]),
		jobByFragment: new(btree.Map[FragmentID, JobID]),
		readers:       new(btree.Map[FragmentID, []JobID]),
		loads:         new(btree.Map[workerslot.WorkerID, Load]),
		pins:          pinIndex{new(btree.Map[FragmentID, []Epoch])},
	}
	c.sealed = c.Clone()
	return c
}

// Clone returns a copy to read or to try changes on; it cannot be sealed. Cloning counts as
// changing c, so it must not run beside readers of c.
func (c *Catalog) Clone() *Catalog {
	return &Catalog{
		stored:         c.stored,
		header:         c.header,
		workers:        c.workers.Copy(),
		jobs:           c.jobs.Copy(),
		events:         c.events.Copy(),
		receipts:       c.receipts.Copy(),
		tombstones:     c.tombstones.Copy(),
		savepoints:     c.savepoints.Copy(),
		backups:        c.backups.Copy(),
		workerByName:   c.workerByName.Copy(),
		jobByName:      c.jobByName.Copy(),
		jobByFragment:  c.jobByFragment.Copy(),
		readers:        c.readers.Copy(),
		loads:          c.loads.Copy(),
		pins:           pinIndex{c.pins.epochs.Copy()},
		savepointsSize: c.savepointsSize,
	}
}

// draft is a Clone that only reads c, and in return is good only until c next changes.
func (c *Catalog) draft() *Catalog {
	return (&Catalog{
		header:         c.header,
		workers:        new(*c.workers),
		jobs:           new(*c.jobs),
		events:         new(*c.events),
		receipts:       new(*c.receipts),
		tombstones:     new(*c.tombstones),
		savepoints:     new(*c.savepoints),
		backups:        new(*c.backups),
		workerByName:   new(*c.workerByName),
		jobByName:      new(*c.jobByName),
		jobByFragment:  new(*c.jobByFragment),
		readers:        new(*c.readers),
		loads:          new(*c.loads),
		pins:           pinIndex{new(*c.pins.epochs)},
		savepointsSize: c.savepointsSize,
	}).Clone()
}

// Header returns the cluster's identity and counters.
func (c *Catalog) Header() Header { return c.header }

// Worker returns the worker with this id.
func (c *Catalog) Worker(id workerslot.WorkerID) *Worker {
	w, _ := c.workers.Get(id)
	return w
}

// WorkerNamed returns the worker with this name, or nil.
func (c *Catalog) WorkerNamed(name string) *Worker {
	id, _ := c.workerByName.Get(name)
	return c.Worker(id)
}

// Workers yields all workers in id order.
func (c *Catalog) Workers() iter.Seq[*Worker] { return values(c.workers) }

// Load returns what the unfinished jobs have placed on a worker.
func (c *Catalog) Load(id workerslot.WorkerID) Load {
	load, _ := c.loads.Get(id)
	return load
}

// Job returns the job with this id.
func (c *Catalog) Job(id JobID) *Job {
	j, _ := c.jobs.Get(id)
	return j
}

// JobNamed returns the job with this name, or nil.
func (c *Catalog) JobNamed(name string) *Job {
	id, _ := c.jobByName.Get(name)
	return c.Job(id)
}

// Jobs yields all jobs in id order.
func (c *Catalog) Jobs() iter.Seq[*Job] { return values(c.jobs) }

// JobOf returns the job that has this fragment.
func (c *Catalog) JobOf(id FragmentID) *Job {
	job, _ := c.jobByFragment.Get(id)
	return c.Job(job)
}

// Fragment returns the fragment with this id.
func (c *Catalog) Fragment(id FragmentID) *Fragment {
	if job := c.JobOf(id); job != nil {
		return job.Fragment(id)
	}
	return nil
}

// FragmentName returns "job/fragment" for a fragment that the catalog has.
func (c *Catalog) FragmentName(id FragmentID) string {
	job := c.JobOf(id)
	return job.Name + "/" + job.Fragment(id).Name
}

func (c *Catalog) jobName(id JobID) string { return c.Job(id).Name }

// FindWorker returns the worker with this name, or with this id in decimal.
func (c *Catalog) FindWorker(ref string) (*Worker, error) {
	w := c.WorkerNamed(ref)
	if w == nil {
		w = c.Worker(parseID[workerslot.WorkerID](ref))
	}
	if w == nil {
		return nil, Refuse(ErrNotFound, "see the workers with: metad worker list", "there is no worker %.200q", ref)
	}
	return w, nil
}

// FindJob returns the job with this name, or with this id in decimal.
func (c *Catalog) FindJob(ref string) (*Job, error) {
	j := c.JobNamed(ref)
	if j == nil {
		j = c.Job(parseID[JobID](ref))
	}
	if j == nil {
		return nil, Refuse(ErrNotFound, "see the jobs with: metad job list", "there is no job %.200q", ref)
	}
	return j, nil
}

// FindFragment returns the fragment given as "job/fragment", or by its id in decimal.
func (c *Catalog) FindFragment(ref string) (*Fragment, error) {
	jobRef, name, byName := strings.Cut(ref, "/")
	if !byName {
		if f := c.Fragment(parseID[FragmentID](ref)); f != nil {
			return f, nil
		}
		return nil, Refuse(ErrNotFound, "give a fragment as JOB/FRAGMENT, or by the id that metad job show prints",
			"there is no fragment %.200q", ref)
	}
	job, err := c.FindJob(jobRef)
	if err != nil {
		return nil, err
	}
	if f := job.FragmentNamed(name); f != nil {
		return f, nil
	}
	return nil, Refuse(ErrNotFound, "see its fragments with: metad job show "+job.Name,
		"job %s has no fragment %.200q", job.Name, name)
}

// parseID returns zero, which is nothing's id, if text is not an id.
func parseID[ID ~uint32](text string) ID {
	n, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0
	}
	return ID(n)
}

func values[K ~uint32 | ~string, V any](m *btree.Map[K, V]) iter.Seq[V] {
	return func(yield func(V) bool) {
		m.Scan(func(_ K, v V) bool { return yield(v) })
	}
}
