package server

import (
	"context"
	"io"
	"slices"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/driver"
	"github.com/metad/metad/meta/internal/monitor"
)

type workerService struct {
	metadv1.UnimplementedWorkerServiceServer
	leader
	monitor *monitor.Monitor
}

var errHelloOnce = catalog.Refuse(catalog.ErrInvalid, "see WorkerService.Attach", "a stream has one Hello, which comes first")

func (s workerService) Attach(wire metadv1.WorkerService_AttachServer) error {
	first, err := wire.Recv()
	if errors.Is(err, io.EOF) || (err == nil && first.GetHello() == nil) {
		return errHelloOnce
	} else if err != nil {
		return err
	}
	term, err := s.seat.AwaitTerm(wire.Context())
	if err != nil {
		return err
	}
	wire = &loadStream{WorkerService_AttachServer: wire, monitor: s.monitor}
	s.seat.Heard()
	stream := term.Attach(first.GetHello())
	defer stream.Close()

	ctx, end := context.WithCancelCause(wire.Context())
	defer end(nil)
	go func() { end(s.receiveReports(wire, stream)) }()
	for {
		message, err := stream.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := sendWhole(wire, message); err != nil {
			return err
		}
	}
}

func (s workerService) receiveReports(wire metadv1.WorkerService_AttachServer, stream *driver.Stream) error {
	for {
		message, err := wire.Recv()
		if err != nil {
			return err
		}
		if message.GetHello() != nil {
			return errHelloOnce
		}
		s.seat.Heard()
		stream.Report(message.GetReport())
	}
}

// sendWhole sends a message, in parts if it is a large step.
func sendWhole(wire metadv1.WorkerService_AttachServer, message *metadv1.AttachResponse) error {
	if proto.Size(message.GetStep()) <= maxMessage {
		return wire.Send(message)
	}
	encoded, err := proto.Marshal(message.GetStep())
	if err != nil {
		return errors.Wrap(err, "encoding a step")
	}
	left := len(encoded)
	for data := range slices.Chunk(encoded, maxMessage) {
		left -= len(data)
		part := &metadv1.StepPart{Data: data, Last: left == 0}
		if err := wire.Send(&metadv1.AttachResponse{Kind: &metadv1.AttachResponse_StepPart{StepPart: part}}); err != nil {
			return err
		}
	}
	return nil
}
