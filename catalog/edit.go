package catalog

import (
	"slices"
	"time"

	"github.com/metad/metad/workerslot"
)

// SetHeader replaces the cluster's identity and counters.
func (c *Catalog) SetHeader(h Header) { c.header = h }

// PutWorker adds a worker, or replaces the one with its id and name.
func (c *Catalog) PutWorker(w *Worker) {
	c.workers.Set(w.ID, w)
	c.workerByName.Set(w.Name, w.ID)
	c.header.NextWorker = max(c.header.NextWorker, w.ID+1)
	c.touched.workers.add(w.ID)
}

// DeleteWorker forgets a worker that the catalog has.
func (c *Catalog) DeleteWorker(id workerslot.WorkerID) {
	w, _ := c.workers.Delete(id)
	c.workerByName.Delete(w.Name)
	c.touched.workers.add(id)
}

// PutJob adds a job, or replaces the one with its id and name, and leaves the revision alone.
// Fragments that the job no longer has leave tombstones.
func (c *Catalog) PutJob(j *Job) {
	loads := loadDelta{}
	c.putJob(j, loads)
	c.addLoads(loads)
}

func (c *Catalog) putJob(j *Job, loads loadDelta) {
	before, _ := c.jobs.Set(j.ID, j)
	if before == nil {
		before = &Job{ID: j.ID}
		c.jobByName.Set(j.Name, j.ID)
	}
	c.reindex(before, j, loads)
}

// Revise raises the revision by one, and puts the jobs as of it. Their pins stay as they are: a
// backup may have come since the change was planned.
func (c *Catalog) Revise(jobs ...*Job) {
	c.header.Revision++
	for _, j := range jobs {
		revised := *j
		revised.Revision = c.header.Revision
		if current := c.Job(j.ID); current != nil {
			revised.Keep = current.Keep
		}
		c.PutJob(&revised)
	}
}

// DeleteJob forgets a job that the catalog has, and raises the revision.
func (c *Catalog) DeleteJob(id JobID) {
	before, _ := c.jobs.Delete(id)
	c.jobByName.Delete(before.Name)
	c.header.Revision++
	loads := loadDelta{}
	c.reindex(before, &Job{ID: id}, loads)
	c.addLoads(loads)
}

// Checkpoint sets the committed epoch of a job that the catalog has.
func (c *Catalog) Checkpoint(id JobID, epoch Epoch, at time.Time) {
	j := *c.Job(id)
	c.pins.remove(j.Origins())
	j.Committed, j.CommittedAt = epoch, at
	c.pins.add(j.Origins())
	c.jobs.Set(id, &j)
	c.touched.checkpoints.add(id)
}

// reindex brings the indexes from one version of a job to the next, but for the loads, whose
// change it adds to the given one.
func (c *Catalog) reindex(before, after *Job, loads loadDelta) {
	c.touched.jobs.add(after.ID)
	c.pins.remove(before.Origins())
	c.pins.add(after.Origins())
	old := make(map[FragmentID]*Fragment, len(before.Fragments))
	for _, f := range before.Fragments {
		old[f.ID] = f
	}
	for _, f := range after.Fragments {
		if old[f.ID] == nil {
			c.jobByFragment.Set(f.ID, after.ID)
			c.DeleteTombstone(f.ID) // or putting an earlier version back would get its state deleted
		}
		loads.replace(placed(before, old[f.ID]), placed(after, f))
		delete(old, f.ID)
	}
	for id, f := range old {
		c.jobByFragment.Delete(id)
		c.bury(id, before)
		loads.replace(placed(before, f), Fragment{})
	}
	if !slices.Equal(before.Edges, after.Edges) {
		c.indexReader(before, false)
		c.indexReader(after, true)
	}
}

// indexReader adds the job to, or removes it from, the readers of other jobs' fragments.
func (c *Catalog) indexReader(j *Job, reads bool) {
	for _, e := range j.Edges {
		if j.Fragment(e.From) != nil {
			continue
		}
		readers, _ := c.readers.Get(e.From)
		readers = slices.DeleteFunc(slices.Clone(readers), func(id JobID) bool { return id == j.ID })
		if reads {
			readers = append(readers, j.ID)
			slices.Sort(readers)
		}
		if len(readers) == 0 {
			c.readers.Delete(e.From)
		} else {
			c.readers.Set(e.From, readers)
		}
	}
}

// placed returns what f puts on workers, which is nothing once its job has finished.
func placed(j *Job, f *Fragment) Fragment {
	if f == nil || j.State == Finished {
		return Fragment{}
	}
	return *f
}

type loadDelta map[workerslot.WorkerID]*Load

func (d loadDelta) replace(before, after Fragment) {
	if before.Layout != after.Layout || before.Source != after.Source {
		d.add(before, -1)
		d.add(after, +1)
	}
}

func (d loadDelta) add(f Fragment, sign int) {
	if f.Layout == nil {
		return
	}
	splits := map[workerslot.ActorID]int{}
	if f.Source != nil {
		for _, s := range f.Source.Splits {
			splits[s.Actor]++
		}
	}
	for _, a := range f.Layout.Actors() {
		load := d[a.Worker]
		if load == nil {
			load = &Load{}
			d[a.Worker] = load
		}
		load.Actors += sign
		load.Splits += sign * splits[a.ID]
	}
}

func (c *Catalog) addLoads(d loadDelta) {
	for id, delta := range d {
		load := c.Load(id)
		switch sum := (Load{Actors: load.Actors + delta.Actors, Splits: load.Splits + delta.Splits}); sum {
		case load:
		case Load{}:
			c.loads.Delete(id)
		default:
			c.loads.Set(id, sum)
		}
	}
}
