package catalog

import "github.com/metad/metad/workerslot"

// A Worker is a compute node. Its name keeps its id, its cordon and its drain across restarts.
type Worker struct {
	ID      workerslot.WorkerID
	Name    string
	Address string
	// Parallelism is its weight: how many actors of one fragment it should get.
	Parallelism int
	// MaxActors caps its actors over all fragments. Zero is no cap.
	MaxActors int
	Labels    Labels
	// Murmur2 says that its process can hash keys with vnode.Murmur2.
	Murmur2 bool

	Incarnation Incarnation
	// Nonce is the random number by which the incarnation's process is recognized.
	Nonce uint64

	// Cordoned keeps new actors off it. Drained also moves away those that it has, and implies Cordoned.
	Cordoned, Drained bool
	// Leaving is a drain that the process asked for. It ends with the incarnation.
	Leaving bool
	Lost    bool
	// Left says of a lost worker that its process asked to leave, and was let go with no actors.
	Left bool

	// Avoidance is nil unless the worker has failed some dataflow of late.
	Avoidance *Avoidance
}

// Schedulable reports whether the worker may be given new actors.
func (w *Worker) Schedulable() bool { return !w.Lost && !w.Cordoned && !w.Leaving }

// Draining reports whether the worker's actors should move elsewhere.
func (w *Worker) Draining() bool { return w.Drained || w.Leaving }

// Labels describe a worker, or the workers that a job may use.
type Labels map[string]string

// Match reports whether l has every one of the wanted labels.
func (l Labels) Match(wanted Labels) bool {
	for key, value := range wanted {
		if have, ok := l[key]; !ok || have != value {
			return false
		}
	}
	return true
}

// Load is what the unfinished jobs have placed on one worker.
type Load struct {
	Actors, Splits int
}
