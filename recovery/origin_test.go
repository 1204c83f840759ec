package recovery_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/scale"
	st "github.com/metad/metad/scale/scaletest"
	"github.com/metad/metad/workerslot"
)

func TestAJobWithAnOriginNeedsCapableWorkersUntilItCheckpoints(t *testing.T) {
	c := st.New(t, "A B old")
	c.LacksOrigin = map[workerslot.WorkerID]bool{c.Catalog.WorkerNamed("old").ID: true}
	c.Create("j", 3, "x")
	saved := *c.Job("j")
	saved.Committed = 5
	restored := scale.Restore(c.Cluster, c.Job("j"), &saved, 9)
	restored.Committed = 9
	c.Catalog.PutJob(restored)

	c.Set("A", st.Lose)
	c.Set("B", st.Cap(2))
	_, err := plan(c, "j")
	c.Refused(err, catalog.ErrNoRoom,
		`max_actors leaves no room on the workers that it may use; job j starts from a savepoint, and the capability "origin" is missing on old`)

	c.Set("B", st.Cap(0))
	c.Apply(plan(c, "j"))
	require.Equal(t, "B:3", c.Counts("j/x"))

	checkpointed := *c.Job("j")
	checkpointed.Committed++
	c.Catalog.PutJob(&checkpointed)
	c.Set("B", st.Lose)
	c.Apply(plan(c, "j"))
	require.Equal(t, "old:3", c.Counts("j/x"))
}
