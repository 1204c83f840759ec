package catalog

import "github.com/metad/metad/workerslot"

type (
	// JobID identifies a job. Zero is no job.
	JobID uint32
	// FragmentID identifies a fragment across all jobs. Zero is no fragment.
	FragmentID uint32
	// SplitID identifies a split within its fragment.
	SplitID string
	// RequestID is a caller's name for one request and its retries.
	RequestID string

	// Term is a leader's number.
	Term uint64
	// Epoch is a barrier's number. It only grows, and no job sees one twice.
	Epoch uint64
	// Run counts a job's starts.
	Run uint64
	// Incarnation is the number of one start of a worker's process.
	Incarnation uint64
	// Revision counts changes to jobs and layouts.
	Revision uint64
)

// IDs holds the next free id of each kind that workers may learn before it is committed.
type IDs struct {
	Job      JobID
	Fragment FragmentID
	Actor    workerslot.ActorID
}

// Header is the cluster's identity and its counters.
type Header struct {
	ClusterID string
	Term      Term
	Revision  Revision
	// Reserved bounds the ids in use: a new leader starts from it.
	Reserved   IDs
	NextWorker workerslot.WorkerID
	// RestoredTerm, unless 0, is the term at which the store was last restored, or found to have gone
	// back in time. What workers saw in earlier terms may be from a history that the store does not have.
	RestoredTerm Term
	// HadSavepoints says that a savepoint has been taken, so workers may know of pins that are gone.
	HadSavepoints bool
}
