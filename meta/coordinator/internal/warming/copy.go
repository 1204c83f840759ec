package warming

import (
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// A copyID is a Warm's warm_id.
type copyID uint64

// A copyStage is where a copy stands in its move's round.
type copyStage int

const (
	queued   copyStage = iota // its worker has not been asked yet
	fetching                  // it takes one of its worker's places
	fetched
)

// A stateCopy is one worker's copy of the vnodes that it will gain.
type stateCopy struct {
	need
	id   copyID
	move *move

	stage copyStage
	// done and total are the bytes of this round, and earlier those of the rounds before.
	done, total, earlier uint64
	// activeAt is when it last made progress, or had to wait for other copies.
	activeAt time.Time
	failures int
}

func (c *stateCopy) epoch() catalog.Epoch { return c.move.epochs[c.job] }

// order returns the item that asks for the copy as of the round's epoch.
func (c *stateCopy) order(j *catalog.Job) *metadv1.Warm {
	f := j.Fragment(c.fragment)
	w := &metadv1.Warm{
		WarmId: uint64(c.id), JobId: uint32(j.ID), JobName: j.Name, Epoch: uint64(c.epoch()), VnodeCount: uint32(j.VNodes),
		FragmentId: uint32(f.ID), FragmentName: f.Name, Operator: f.Operator, Config: []byte(f.Config),
	}
	for r := range c.vnodes.Ranges() {
		w.Vnodes = append(w.Vnodes, &metadv1.VnodeRange{First: uint32(r.First), Last: uint32(r.Last)})
	}
	return w
}

// Progress is how much of the state that is to move has reached its next workers.
type Progress struct{ Done, Total uint64 }

func (p Progress) plus(c *stateCopy) Progress {
	return Progress{Done: p.Done + c.earlier + c.done, Total: p.Total + c.earlier + c.total}
}
