package release

import (
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/test/internal/harness"
)

// Released nodes write no marker in their storage, and answer no ping.
func TestANewNodeJoinsReleasedOnesOnlyIfItSharesTheirStorage(t *testing.T) {
	t.Parallel()
	s := start(t, harness.Binary(t), 1)
	s.released("job", "scale", job, "--parallelism", "6") // so that it takes no new node by itself
	s.Compute("own", "--state-dir="+t.TempDir())
	_, err := s.Scale.Reschedule(s.Ctx(), &metadv1.RescheduleRequest{PlanText: count + ":[own:+1]"})
	require.ErrorContains(t, err, "worker own cannot run job wordcount: its state storage is not the one that the other workers share")

	s.Compute("shares")
	s.Reschedule(job + "/read:[shares:+1]") // It sends to the released nodes,
	s.Reschedule(count + ":[shares:+1]")    // and they send to it.
	s.awaitWork()
	s.load.RequireExact(s.Admin)
}
