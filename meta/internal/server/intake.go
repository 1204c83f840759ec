package server

import (
	"bytes"
	"encoding/binary"
	"io"
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	_ "google.golang.org/grpc/encoding/gzip" // callers may compress their requests
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/internal/admission"
)

// A sender must deliver each piece of its request in time, or it could keep its share for ever.
const (
	pieceSize    = 256 << 10
	pieceTimeout = 10 * time.Second
)

var errSlowSender = catalog.Refuse(catalog.ErrRetry, "send it again, over a faster link",
	"the request arrived at less than %d KiB in %v", pieceSize>>10, pieceTimeout)

// A rawStream is gRPC's stream below its framing. RecvMsg reads a message's length and body in one go, and
// there is no hook between the two, so this is the only place to learn a size before paying for it.
type rawStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

// An intake is a stream whose requests pass the gate before they are read.
type intake struct {
	grpc.ServerStream
	gate *admission.Gate
	// abort ends the call, which is the only way to free a blocked read.
	abort  func(error)
	ticket *admission.Ticket // of the last request
}

func (in *intake) release() { in.ticket.Release() }

func (in *intake) admit(size int) (err error) {
	in.ticket, err = in.gate.Admit(in.Context(), int64(size))
	return err
}

func (in *intake) RecvMsg(m any) error {
	in.release()
	raw, ok := grpc.ServerTransportStreamFromContext(in.Context()).(rawStream)
	if !ok {
		// A program that embeds the daemon may link a later gRPC. Then every request counts as the largest.
		if err := in.admit(maxRequest); err != nil {
			return err
		}
		defer in.release()
		return in.ServerStream.RecvMsg(m)
	}
	data, err := in.read(raw)
	if err != nil {
		return err
	}
	request := m.(proto.Message)
	if err := in.ticket.Cover(countValues(data, request.ProtoReflect().Descriptor(), maxNesting)); err != nil {
		return err
	}
	if err := proto.Unmarshal(data, request); err != nil {
		return status.Errorf(codes.Internal, "the request does not decode: %v", err) // the code that gRPC gives
	}
	return nil
}

// read returns the next message. On the wire it is a flag for compression, a length of four bytes, and the body.
func (in *intake) read(raw rawStream) ([]byte, error) {
	var header [5]byte
	if err := raw.ReadMessageHeader(header[:]); err != nil {
		return nil, err
	}
	compressed, size := header[0] != 0, int64(binary.BigEndian.Uint32(header[1:]))
	switch {
	case size > maxRequest:
		return nil, errTooLarge
	case compressed:
		return in.readCompressed(raw, int(size))
	}
	if err := in.admit(int(size)); err != nil {
		return nil, err
	}
	return in.readBody(raw, int(size))
}

var errTooLarge = status.Errorf(codes.ResourceExhausted, "the request is over %d MiB", maxRequest>>20)

func (in *intake) readBody(raw rawStream, size int) ([]byte, error) {
	slow := time.AfterFunc(pieceTimeout, func() { in.abort(errSlowSender) })
	defer slow.Stop()
	data := make([]byte, size)
	for rest := data; len(rest) > 0; slow.Reset(pieceTimeout) {
		piece, err := raw.Read(min(len(rest), pieceSize))
		if err != nil {
			return nil, err
		}
		rest = rest[piece.CopyTo(rest):]
		piece.Free()
	}
	return data, nil
}

// readCompressed counts a message as the most that it could inflate to.
func (in *intake) readCompressed(raw rawStream, size int) ([]byte, error) {
	const maxRatio = 1032 // of deflate
	compressor := encoding.GetCompressor(raw.RecvCompress())
	if compressor == nil {
		return nil, status.Error(codes.Internal, "the request is compressed, but does not say how")
	}
	limit := int(min(int64(size)*maxRatio, maxRequest))
	if err := in.admit(limit); err != nil {
		return nil, err
	}
	data, err := in.readBody(raw, size)
	if err != nil {
		return nil, err
	}
	inflated, err := compressor.Decompress(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(inflated, int64(limit)+1))
	}
	if len(data) > limit {
		return nil, errTooLarge
	}
	return data, errors.Wrap(err, "decompressing the request")
}

// maxNesting is far deeper than any request's messages go.
const maxNesting = 32

// countValues returns how many fields an encoded message has, those of the messages in it included.
// It stops at whatever is malformed, where decoding stops too.
func countValues(data []byte, message protoreflect.MessageDescriptor, depth int) (count int) {
	for len(data) > 0 && count <= admission.MaxValues {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		count++
		if field := message.Fields().ByNumber(number); kind == protowire.BytesType && field != nil && field.Message() != nil && depth > 0 {
			_, _, tag := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tag:])
			count += countValues(inner, field.Message(), depth-1)
		}
		data = data[length:]
	}
	return count
}
