package recent

import "flag"

// Property tests draw the same cases in every run. -rapid.seed=N draws others, and 0 fresh ones.
func init() { _ = flag.Set("rapid.seed", "1") }
