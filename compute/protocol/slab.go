package protocol

const slabSize = 32

// A slab keeps jobs side by side. A checkpoint visits them all, and costs mostly cache misses if they
// are strewn among the engine's own records. One live job keeps its neighbours from being collected,
// so a dropped one must let go of all that it has.
type slab struct {
	unused []job
	// vacated are the indexes that dropped jobs have given back, and indexes is how many there are in all.
	vacated []int32
	indexes int32
}

func (s *slab) add(run Run) *job {
	if len(s.unused) == 0 {
		s.unused = make([]job, slabSize)
	}
	j := &s.unused[0]
	j.run, s.unused = run, s.unused[1:]
	if last := len(s.vacated) - 1; last >= 0 {
		j.index, s.vacated = s.vacated[last], s.vacated[:last]
	} else {
		j.index = s.indexes
		s.indexes++
	}
	return j
}

func (s *slab) remove(j *job) {
	j.standing = standing{}
	s.vacated = append(s.vacated, j.index)
}
