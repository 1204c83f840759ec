package catalog

import (
	"iter"
	"slices"
	"time"
)

// The limits on savepoints.
const (
	// MaxSavepoints is for the cluster, and MaxJobSavepoints for one job.
	MaxSavepoints    = 10_000
	MaxJobSavepoints = 100
	// MaxSavepointsSize bounds the bytes that all savepoints together take in the store.
	MaxSavepointsSize = 256 << 20
)

// A Savepoint is the jobs of a dataflow as they were at a checkpoint. Engines keep its state until it
// is deleted. It is immutable.
type Savepoint struct {
	Name string
	Time time.Time
	// Jobs are in id order.
	Jobs []*Job
	// StateBytes is the size of its state, or nil if the engine did not say.
	StateBytes *uint64
}

// Epoch returns the savepoint's epoch. Jobs that were joined since their last checkpoints have
// different ones, and this is the latest.
func (s *Savepoint) Epoch() (epoch Epoch) {
	for _, j := range s.Jobs {
		epoch = max(epoch, j.Committed)
	}
	return epoch
}

// Job returns the savepoint's version of a job, or nil.
func (s *Savepoint) Job(id JobID) *Job {
	if i := slices.IndexFunc(s.Jobs, func(j *Job) bool { return j.ID == id }); i >= 0 {
		return s.Jobs[i]
	}
	return nil
}

// JobNames returns the names of its jobs.
func (s *Savepoint) JobNames() (names []string) {
	for _, j := range s.Jobs {
		names = append(names, j.Name)
	}
	return names
}

func (s *Savepoint) states() (states []Origin) {
	for _, j := range s.Jobs {
		for _, f := range j.Fragments {
			if at := f.StateAt(j.Committed); at != (Origin{}) {
				states = append(states, at)
			}
		}
	}
	return states
}

// size is about the bytes of its record.
func (s *Savepoint) size() (size int) {
	const perRecord, perActor, perEdge = 64, 8, 16
	for _, j := range s.Jobs {
		size += len(j.Edges) * perEdge
		for _, f := range j.Fragments {
			size += 2*perRecord + len(f.Name) + len(f.Operator) + len(f.Config) + len(f.Layout.Actors())*perActor
			if f.Source != nil {
				size += perRecord + len(f.Source.Cursor)
				for _, split := range f.Source.Splits {
					size += perRecord + 2*len(split.ID) + len(split.Data)
				}
			}
		}
	}
	return size
}

// Savepoints yields all savepoints, in the order of their names.
func (c *Catalog) Savepoints() iter.Seq[*Savepoint] { return values(c.savepoints) }

// Savepoint returns the savepoint with this name, or nil.
func (c *Catalog) Savepoint(name string) *Savepoint {
	s, _ := c.savepoints.Get(name)
	return s
}

// FindSavepoint returns the savepoint with this name.
func (c *Catalog) FindSavepoint(name string) (*Savepoint, error) {
	if s := c.Savepoint(name); s != nil {
		return s, nil
	}
	return nil, Refuse(ErrNotFound, "see the savepoints with: metad savepoint list", "there is no savepoint %.200q", name)
}

// NewSavepoint returns a savepoint of a job's dataflow as it is now, for PutSavepoint. It refuses a
// name that is invalid or taken, and a savepoint for which the limits leave no room.
func (c *Catalog) NewSavepoint(name string, job JobID, now time.Time) (*Savepoint, error) {
	if err := checkName("name", name); err != nil {
		return nil, err
	}
	if c.Savepoint(name) != nil {
		return nil, Refuse(ErrExists, "choose another name, or first run: metad savepoint delete "+name, "there is already a savepoint %s", name)
	}
	s := &Savepoint{Name: name, Time: now}
	for _, id := range c.Dataflow(job) {
		saved := *c.Job(id)
		saved.Keep, saved.LastError = nil, ""
		s.Jobs = append(s.Jobs, &saved)
	}
	return s, c.checkRoomFor(s)
}

func (c *Catalog) checkRoomFor(s *Savepoint) error {
	const hint = "delete some with: metad savepoint delete NAME"
	if c.savepoints.Len() >= MaxSavepoints {
		return Refuse(ErrNoRoom, hint, "the cluster has %d savepoints, which is the most", MaxSavepoints)
	}
	if c.savepointsSize+s.size() > MaxSavepointsSize {
		return Refuse(ErrNoRoom, hint, "with this one, the savepoints' configs and splits would take over %d MiB of the store", MaxSavepointsSize>>20)
	}
	counts := map[JobID]int{}
	for other := range c.Savepoints() {
		for _, j := range other.Jobs {
			counts[j.ID]++
		}
	}
	for _, j := range s.Jobs {
		if counts[j.ID] >= MaxJobSavepoints {
			return Refuse(ErrNoRoom, hint, "job %s has %d savepoints, which is the most", j.Name, MaxJobSavepoints)
		}
	}
	return nil
}

// PutSavepoint adds a savepoint whose name is free, and pins its state.
func (c *Catalog) PutSavepoint(s *Savepoint) {
	c.savepoints.Set(s.Name, s)
	c.savepointsSize += s.size()
	c.header.HadSavepoints = true
	c.touched.savepoints.add(s.Name)
	c.pins.add(s.states())
}

// DeleteSavepoint forgets a savepoint that the catalog has, and gives up its pins.
func (c *Catalog) DeleteSavepoint(name string) {
	s, _ := c.savepoints.Delete(name)
	c.savepointsSize -= s.size()
	c.touched.savepoints.add(name)
	c.pins.remove(s.states())
}
