// Package limits holds the limits of the worker protocol that both of its ends enforce. Sizes are in bytes.
package limits

const (
	// MaxSplitID is for a split's id, and for the name of the worker that it prefers.
	MaxSplitID = 4 << 10
	// MaxSplitData is for what an engine stores with a split.
	MaxSplitData = 64 << 10
	// MaxCursor is for what an engine stores to go on with a listing.
	MaxCursor = 64 << 10
)
