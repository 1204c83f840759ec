package catalog

// A Spec is a job as its author wrote it: checked by nothing yet, with names in place of ids.
type Spec struct {
	Name string
	// Settings have their defaults filled in, but for Policy, which may be Unset.
	Settings
	Fragments []FragmentSpec
	Edges     []EdgeSpec
}

// The defaults of a job's settings.
const (
	DefaultSplitBatch    = 500
	DefaultMaxConcurrent = 2
)

// Distribution is what a spec says of a fragment's number of actors.
type Distribution int

// The distributions.
const (
	// Inferred is single if the fragment's group has a simple input or a single member.
	Inferred Distribution = iota
	Hashed
	Single
)

// A FragmentSpec is one stage of a Spec.
type FragmentSpec struct {
	Name             string
	Operator, Config string
	Source           bool
	Distribution     Distribution
	Policy           Policy
}

// An EdgeSpec leads into one of a Spec's fragments, from another or from "otherjob/fragment".
type EdgeSpec struct {
	From, To string
	Type     EdgeType
}
