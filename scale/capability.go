package scale

import (
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/vnode"
)

// A capability is an optional part of the worker protocol that some jobs cannot do without.
type capability struct {
	name string
	has  func(*Cluster, *catalog.Worker) bool
	// neededFor returns the job for whose sake a fragment's workers must have it, or nil.
	neededFor func(*Draft, catalog.FragmentID) *catalog.Job
	// oneLacks ends a sentence about a worker, given the job. someLack is a sentence, given the job and the workers.
	oneLacks, someLack string
}

var murmur2 = &capability{
	name:      "murmur2",
	has:       func(_ *Cluster, w *catalog.Worker) bool { return w.Murmur2 },
	neededFor: func(d *Draft, id catalog.FragmentID) *catalog.Job { return d.catalog.Murmur2Job(id) },
	oneLacks:  "does not know the hash murmur2 of job %s",
	someLack:  "the hash murmur2 of job %s is unknown to %s",
}

var origin = &capability{
	name:      "origin",
	has:       func(c *Cluster, w *catalog.Worker) bool { return !c.LacksOrigin[w.ID] },
	neededFor: (*Draft).originJob,
	oneLacks:  `lacks the capability "origin", which job %s needs to start from a savepoint`,
	someLack:  `job %s starts from a savepoint, and the capability "origin" is missing on %s`,
}

var capabilities = []*capability{murmur2, origin}

func (c *capability) hint() string {
	return "upgrade those workers to an engine that has the capability " + c.name
}

// ForRestart says that the draft's jobs will start from their committed epochs, as in a recovery. It must
// come before [Draft.Groups]. It is exported for package recovery.
func (d *Draft) ForRestart() { d.restarts = true }

// originJob returns a fragment's job if its workers will have to load a savepoint's state, or else nil.
// A change to a running job has no such need, since its barrier is a checkpoint, which the new actors load.
func (d *Draft) originJob(id catalog.FragmentID) *catalog.Job {
	job := d.catalog.JobOf(id)
	loads, known := d.loadsOrigins[job.ID]
	if !known && (d.restarts || job.State == catalog.Suspended) {
		loads = len(job.Origins()) > 0
		d.loadsOrigins[job.ID] = loads // Origins reads every fragment, and each of them asks.
	}
	if !loads {
		return nil
	}
	return job
}

// checkSenders refuses a job that another job's workers would have to send records to by a hash that they do not know.
// A fragment that needs the hash already is passed over: it is moved off such workers before it runs.
func checkSenders(c *catalog.Catalog, job *catalog.Job) error {
	if job.Hash != vnode.Murmur2 {
		return nil
	}
	for _, e := range job.Edges {
		if e.Type != catalog.Hash || job.Fragment(e.From) != nil {
			continue
		}
		from := c.JobOf(e.From)
		if from == nil || from.State == catalog.Finished || c.Murmur2Job(e.From) != nil {
			continue
		}
		var names []string
		for _, id := range from.Fragment(e.From).Layout.Counts().Workers() {
			if w := c.Worker(id); w != nil && !w.Murmur2 {
				names = append(names, w.Name)
			}
		}
		if len(names) > 0 {
			return catalog.Refuse(catalog.ErrForbidden, murmur2.hint()+", or move that fragment off them",
				"job %s has the hash murmur2, which is unknown to %s, where its input %s runs", job.Name, abridge(names), c.FragmentName(e.From))
		}
	}
	return nil
}
