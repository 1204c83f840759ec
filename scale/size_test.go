package scale_test

import (
	"fmt"
	"testing"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

// longest returns a job with as many fragments and vnodes as a job can have.
func longest(policy catalog.Policy) catalog.Spec {
	spec := st.Spec("j", policy)
	spec.VNodes = 32768
	for i := range 2000 {
		spec.Fragments = append(spec.Fragments, catalog.FragmentSpec{Name: fmt.Sprint("f", i)})
	}
	return spec
}

func TestAJobOfTooManyActorsIsRefusedBeforeAnyIsPlaced(t *testing.T) {
	const says = "job j would have 65536000 actors, and a job may have at most 2097152"
	c := st.New(t)
	c.Set("A", st.Weight(32768))
	_, err := scale.Create(c.Cluster, longest(32768))
	c.Refused(err, catalog.ErrInvalid, says)

	c.Apply(scale.Create(c.Cluster, longest(1)))
	_, err = scale.SetPolicy(c.Cluster, c.Job("j").ID, 0, 32768)
	c.Refused(err, catalog.ErrInvalid, says)
	_, _, err = scale.Update(c.Cluster, longest(32768), false)
	c.Refused(err, catalog.ErrInvalid, says)

	deltas := scale.Deltas{}
	for _, f := range c.Job("j").Fragments {
		deltas[f.ID] = workerslot.Counts{c.Catalog.WorkerNamed("A").ID: 32767}
	}
	_, err = scale.Reschedule(c.Cluster, deltas, false)
	c.Refused(err, catalog.ErrInvalid, says)
}
