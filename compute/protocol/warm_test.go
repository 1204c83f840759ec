package protocol_test

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

func warmItem(epoch int) string {
	return fmt.Sprintf(`warm{warm_id:9 job_id:2 fragment_id:20 vnode_count:8 vnodes{first:2 last:5} epoch:%d}`, epoch)
}

// warming returns a story in which both ends have the capability, and job 1 runs.
func warming(t *testing.T) *story {
	s := &story{TB: t, m: protocol.New(protocol.Config{Name: "w1", Parallelism: 1, Nonce: 7, Capabilities: metadv1.Capabilities()})}
	s.attachWarm()
	s.create(1)
	return s
}

func (s *story) attachWarm() *metadv1.Hello {
	hello := s.m.Hello()
	require.NoError(s, s.m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, ClusterId: "c", Term: 1, WorkerId: 1, Capabilities: []string{"warm"}}))
	return hello
}

// checkpoint takes job 1 through an epoch, and returns what its Commit is to keep.
func (s *story) checkpoint(epoch int, stateBytes uint64) []protocol.Epoch {
	s.step(fmt.Sprintf(`barrier{epoch:%d previous_epoch:%d job_ids:1}`, epoch, epoch-1))
	s.orders("Barrier")
	s.finish("Barrier", protocol.Result{StateBytes: map[protocol.FragmentID]uint64{10: stateBytes}})
	s.step(fmt.Sprintf(`commit{epoch:%d job_ids:1}`, epoch))
	return s.do("Commit").(protocol.Commit).Keep
}

func TestACopyHasOneWarmAtATime(t *testing.T) {
	s := warming(t)
	s.step(warmItem(5), warmItem(5))
	task := s.orders("Warm")[0].Task.(protocol.Warm)
	require.Equal(t, "2-5", task.VNodes.String())
	s.m.WarmProgress(task, 1, 10)
	s.m.WarmProgress(task, 4, 10)
	s.reports(`warm_progress{warm_id:9 epoch:5 bytes_done:4 bytes_total:10}`)

	s.step(warmItem(7))
	s.quiet()
	s.finish("Warm", protocol.Result{})
	s.orders("Warm")
	s.finish("Warm", protocol.Result{Err: errors.New("no such file")})
	s.reports(`warm_progress{warm_id:9 epoch:7 error:"no such file"}`)

	s.step(warmItem(7), `end_warm{warm_id:9}`, `end_warm{warm_id:9}`)
	s.orders("Warm", "EndWarm")
	s.finish("Warm", protocol.Result{})
	s.quiet()
}

func TestAWarmThatMakesNoSenseFailsNoJob(t *testing.T) {
	for _, item := range []string{
		`warm{fragment_id:20 vnode_count:8}`, `warm{warm_id:9 fragment_id:20}`,
		`warm{warm_id:9 fragment_id:20 vnode_count:8 vnodes{first:2 last:8}}`,
		`warm{warm_id:9 fragment_id:20 vnode_count:8 vnodes{first:65536 last:65537}}`,
	} {
		s := warming(t)
		s.step(item)
		s.orders()
		report := s.m.Report()
		require.Contains(t, report.GetWarmProgress()[0].GetError(), "protocol violation", item)
		require.Empty(t, report.GetFailures())
	}
}

func TestCopiesOutlastAStreamButNotALeaderThatCannotEndThem(t *testing.T) {
	s := warming(t)
	s.step(warmItem(5))
	s.do("Warm")
	require.Equal(t, []uint64{9}, s.attachWarm().GetWarmIds())
	s.quiet()
	s.attach(2)
	s.orders("EndWarm")
}

func TestWarmPinsAreKeptUntilTheyAreReplacedOrTheStreamIs(t *testing.T) {
	s := warming(t)
	s.step(`keep{job_id:1 epochs:[3,5]}`, `warm_pins{job_id:1 epochs:[4,5]}`)
	require.Equal(t, []protocol.Epoch{3, 4, 5}, s.checkpoint(6, 0))
	s.step(`warm_pins{job_id:1}`)
	require.Equal(t, []protocol.Epoch{3, 5}, s.checkpoint(7, 0))
	s.step(`warm_pins{job_id:1 epochs:[7]}`)
	s.attachWarm()
	require.Equal(t, []protocol.Epoch{3, 5}, s.checkpoint(8, 0))
}

func TestTheSizeOfStateIsToldWhenItHasChangedMuch(t *testing.T) {
	s := warming(t)
	s.checkpoint(6, 800)
	s.reports(`acks{epoch:6 job_ids:1} state_sizes{fragment_id:10 bytes:800}`)
	s.checkpoint(7, 900)
	s.reports(`acks{epoch:7 job_ids:1}`)
	s.checkpoint(8, 901)
	s.reports(`acks{epoch:8 job_ids:1} state_sizes{fragment_id:10 bytes:901}`)
	s.attachWarm()
	s.reports(`state_sizes{fragment_id:10 bytes:901}`)
	s.attach(2)
	s.quiet()
}
