package protocol_test

import (
	"testing"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

func TestARefusalSaysWhomItBlames(t *testing.T) {
	s := running(t)
	s.step(`prepare{change_id:2 job_id:1 run:1 ` + halfHere + `}`)
	s.orders("Prepare")
	s.finish("Prepare", protocol.Result{Err: errors.Wrap(&protocol.BlameError{Err: errors.New("full")}, "disk")})
	s.reports(`prepared{change_id:2 job_id:1 error:"disk: full" blame{self:true}}`)
}

func TestTheBlameForAFailureOutlivesItsStream(t *testing.T) {
	s := running(t)
	s.step(`barrier{epoch:6 previous_epoch:5 job_ids:1}`)
	s.orders("Barrier")
	s.finish("Barrier", protocol.Result{Err: &protocol.BlameError{Err: errors.New("cut"), Peers: []workerslot.WorkerID{3, 2, 3}}})
	const failure = `failures{job_id:1 run:1 error:"cut" blame{peer_ids:[2,3]}}`
	s.reports(failure)
	s.hosts(`jobs{job_id:1 run:1 epoch:6 error:"cut" blame{peer_ids:[2,3]} committed_epoch:5}`)
	s.reports(failure)
}
