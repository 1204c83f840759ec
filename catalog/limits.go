package catalog

import "time"

// The limits on what a job or a worker may ask for. Lengths and sizes are in bytes. A vnode count
// and a parallelism go up to vnode.MaxCount.
const (
	// MaxNameLength is for the name of a job, a fragment or a worker.
	MaxNameLength = 256
	// MaxFragments and MaxEdges are per job.
	MaxFragments = 2000
	MaxEdges     = 20_000

	// MaxJobActors is for all of a job's fragments together: 64 of them at the highest parallelism.
	MaxJobActors = 1 << 21

	MaxOperatorLength = 1024
	// MaxConfigSize is for one fragment, and MaxJobConfigSize for all of a job's together.
	MaxConfigSize    = 2 << 20
	MaxJobConfigSize = 64 << 20

	// MaxLabels is per worker or placement, and MaxLabelLength for each key and each value.
	MaxLabels      = 64
	MaxLabelLength = 512

	MaxAddressLength = 512

	MaxSplitBatch         = 10_000
	MinCheckpointInterval = time.Millisecond
)
