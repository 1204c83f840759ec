package compute

import "github.com/metad/metad/vnode"

// HashingEngine is an Engine that finds a key's vnode by the job's hash: with Fragment.VNodeOf and
// Edge.VNodeOf, or through package snapshot. Any other Engine is taken to call vnode.Of, and is given
// only jobs with the default hash.
type HashingEngine interface {
	Engine

	// KnowsHash reports whether the engine can run a job with this hash. It is asked once, by Run.
	KnowsHash(vnode.Hash) bool
}

func knowsMurmur2(e Engine) bool {
	hashing, ok := e.(HashingEngine)
	return ok && hashing.KnowsHash(vnode.Murmur2)
}
