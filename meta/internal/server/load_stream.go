package server

import (
	"math"
	"sync/atomic"
	"time"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/internal/monitor"
	"github.com/metad/metad/workerslot"
)

// A loadStream is the part of a worker's stream that concerns load. The coordinator sees none of it.
type loadStream struct {
	metadv1.WorkerService_AttachServer
	monitor *monitor.Monitor
	// worker is 0 until the stream has been welcomed.
	worker atomic.Uint32
}

// Send puts the interval in the Welcome, and learns from it who the worker is.
func (s *loadStream) Send(message *metadv1.AttachResponse) error {
	if welcome := message.GetWelcome(); welcome != nil {
		welcome.LoadIntervalMs = uint32(min(s.monitor.Interval().Milliseconds(), math.MaxUint32))
		s.worker.Store(welcome.GetWorkerId())
	}
	return s.WorkerService_AttachServer.Send(message)
}

// Recv gives load reports to the monitor, and returns the next message of another kind. A report is
// taken before the acknowledgement behind it, so it meets the layout under which it was made.
func (s *loadStream) Recv() (*metadv1.AttachRequest, error) {
	for {
		message, err := s.WorkerService_AttachServer.Recv()
		if message.GetLoad() == nil {
			return message, err
		}
		s.monitor.Report(workerslot.WorkerID(s.worker.Load()), message.GetLoad(), time.Now())
	}
}
