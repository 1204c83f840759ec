package catalog

import (
	"slices"

	"github.com/metad/metad/vnode"
)

// Admits reports whether a worker has the labels that the job asks for, and knows its hash.
func (j *Job) Admits(w *Worker) bool {
	return w.Labels.Match(j.Placement) && (j.Hash != vnode.Murmur2 || w.Murmur2)
}

// Murmur2Job returns the job for whose sake a fragment's workers must know murmur2, or nil. That is
// its own job, or one that it sends records to by a hash edge.
func (c *Catalog) Murmur2Job(id FragmentID) *Job {
	if j := c.JobOf(id); j.Hash == vnode.Murmur2 {
		return j
	}
	readers, _ := c.readers.Get(id)
	for _, reader := range readers {
		j := c.Job(reader)
		if j.Hash == vnode.Murmur2 && j.State != Finished && slices.ContainsFunc(j.Edges, func(e Edge) bool { return e.From == id && e.Type == Hash }) {
			return j
		}
	}
	return nil
}
