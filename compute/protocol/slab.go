package protocol

const slabSize = 32

// A slab allocates jobs next to each other in memory. A checkpoint visits every job, and most of its
// cost would be cache misses if they were scattered among the engine's own allocations.
type slab struct {
	unused      []job
	freeIndexes []int32 // Given back by dropped jobs.
	nextIndex   int32   // The lowest that has never been used.
}

func (s *slab) add(run Run, out *output) *job {
	if len(s.unused) == 0 {
		s.unused = make([]job, slabSize)
	}
	j := &s.unused[0]
	s.unused = s.unused[1:]
	j.run, j.phase, j.out = run, phaseNew, out
	if last := len(s.freeIndexes) - 1; last >= 0 {
		j.index, s.freeIndexes = s.freeIndexes[last], s.freeIndexes[:last]
	} else {
		j.index = s.nextIndex
		s.nextIndex++
	}
	return j
}

// remove clears a job. One live job keeps its whole block from being collected, and with it all
// that the block's dropped jobs still point to.
func (s *slab) remove(j *job) {
	j.jobState = jobState{}
	s.freeIndexes = append(s.freeIndexes, j.index)
}
