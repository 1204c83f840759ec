package exchange

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/enginepb"
	"github.com/metad/metad/workerslot"
)

// receiver is the receiving end of a link. It outlives the link's streams.
type receiver struct {
	id      linkID
	inlet   *Inlet
	backlog *backlog

	mu   sync.Mutex // A broken stream may still be delivering when the next one comes.
	next uint64
	from string // The sending fragment's name. Only the sender knows that of another job's.
}

// accept delivers the frames that are new.
func (r *receiver) accept(request *enginepb.CarryRequest) error {
	arrived := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if request.GetFirst() > r.next {
		return errors.Newf("frame %d came where %d was due", request.GetFirst(), r.next)
	}
	r.from = cmp.Or(r.from, request.GetSenderName())
	frames := request.GetFrames()
	for _, frame := range frames[min(r.next-request.GetFirst(), uint64(len(frames))):] {
		if err := r.deliver(frame, arrived); err != nil {
			return err
		}
		r.next++
	}
	return nil
}

// deliver fails before it has counted the frame, or else because the run has ended.
func (r *receiver) deliver(frame *enginepb.Frame, arrived time.Time) error {
	in := r.inlet
	if err := in.ctx.Err(); err != nil {
		return err
	}
	if frame.GetBarrier() != 0 {
		r.backlog.add(frame, 1, arrived)
		r.backlog.done(r.next)
		return in.rest(compute.Epoch(frame.GetBarrier()))
	}
	batch := Batch{From: r.from, data: frame.GetRecords(), keyed: frame.GetKeyed(), backlog: r.backlog, frame: r.next}
	if id := workerslot.ActorID(frame.GetActorId()); id != 0 {
		if in.queues[id] == nil {
			return errors.Newf("records came for actor %d, which is not on this worker", id)
		}
		r.backlog.add(frame, 1, arrived)
		return put(in.ctx, in.queues[id], batch)
	}
	r.backlog.add(frame, len(in.queues), arrived)
	for _, queue := range in.queues {
		if err := put(in.ctx, queue, batch); err != nil {
			return err
		}
	}
	return nil
}

type service struct {
	enginepb.UnimplementedExchangeServiceServer
	node *Node
}

// Carry serves one stream of a link.
func (s service) Carry(stream enginepb.ExchangeService_CarryServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	r, err := s.node.registry.find(stream.Context(), decodeLink(request.GetLink()))
	if err != nil {
		return err
	}
	// The first acknowledgement goes at once, and shows that the link works.
	ctx, cancel := context.WithCancel(stream.Context())
	var acknowledging sync.WaitGroup
	defer acknowledging.Wait()
	defer cancel()
	acknowledging.Go(func() { _ = r.backlog.acknowledge(ctx, stream.Send) }) // If the stream breaks, Recv fails too.
	for {
		if err := r.accept(request); err != nil {
			return err
		}
		if request, err = stream.Recv(); err != nil {
			return err
		}
	}
}
