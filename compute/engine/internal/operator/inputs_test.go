package operator

import (
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/workerslot"
)

func TestCountNeedsHashedInput(t *testing.T) {
	const hash, broadcast, paired = metadv1.EdgeType_EDGE_TYPE_HASH, metadv1.EdgeType_EDGE_TYPE_BROADCAST, metadv1.EdgeType_EDGE_TYPE_NO_SHUFFLE
	// Each case is the chain: first, by edge in, to middle, by edge out, to count.
	for _, c := range []struct {
		in      metadv1.EdgeType
		middle  string
		out     metadv1.EdgeType
		actors  int
		refusal string
	}{
		{broadcast, "words", hash, 2, ""},
		{hash, "pass", paired, 2, ""},
		{hash, "delay", paired, 2, ""},
		{hash, "words", paired, 1, ""},
		{hash, "words", paired, 2, "no_shuffle edge into total"},
		{hash, "pass", broadcast, 2, "broadcast edge into total"},
		{broadcast, "", paired, 2, "broadcast edge into middle"},
		{paired, "pass", paired, 2, "no_shuffle edge into middle"},
	} {
		layout, err := workerslot.Spread(4, workerslot.Counts{1: c.actors}, 1)
		require.NoError(t, err)
		err = CheckInputs(&compute.Plan{
			Fragments: []compute.Fragment{
				{ID: 1, Name: "first", Operator: "files", Layout: layout},
				{ID: 2, Name: "middle", Operator: c.middle, Layout: layout},
				{ID: 3, Name: "total", Operator: "count", Layout: layout},
			},
			Edges: []compute.Edge{{From: 1, To: 2, Type: c.in}, {From: 2, To: 3, Type: c.out}},
		}, map[compute.FragmentID]Operator{3: &keyed{}})
		if c.refusal == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.refusal)
		}
	}
}
