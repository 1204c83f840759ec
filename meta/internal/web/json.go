package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/cockroachdb/errors"
	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"google.golang.org/genproto/googleapis/rpc/code"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

const jsonType = "application/json"

// A codec speaks the JSON that the command line prints: snake_case, defaults written out, one message a line.
type codec struct{}

func (codec) ContentType(any) string { return jsonType }

// Delimiter is empty, since Marshal ends each line.
func (codec) Delimiter() []byte { return nil }

// Marshal takes a stream's messages out of the gateway's envelopes, so that they look like any other answer.
func (c codec) Marshal(v any) ([]byte, error) {
	switch v := v.(type) {
	case proto.Message:
		return line(message{v})
	case map[string]any:
		return c.Marshal(v["result"])
	case map[string]proto.Message:
		if s, ok := v["error"].(*statuspb.Status); ok {
			return line(failureOf(status.FromProto(s)))
		}
	}
	return nil, errors.Newf("the gateway has a %T to send", v)
}

// Unmarshal refuses unknown fields, and anything after the message. An empty body is an empty message.
func (codec) Unmarshal(data []byte, v any) error {
	m, ok := v.(proto.Message)
	if !ok {
		return errors.Newf("the gateway has a %T to fill", v)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	return errors.Wrapf(protojson.Unmarshal(data, m), "the body is not a %s", proto.MessageName(m))
}

func (c codec) NewDecoder(r io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(v any) error {
		data, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		return c.Unmarshal(data, v)
	})
}

func (c codec) NewEncoder(w io.Writer) runtime.Encoder {
	return runtime.EncoderFunc(func(v any) error {
		data, err := c.Marshal(v)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

// A message lets encoding/json write a protobuf, without the spaces that protojson adds at random.
type message struct{ proto.Message }

func (m message) MarshalJSON() ([]byte, error) {
	return protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(m.Message)
}

func line(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	return append(data, '\n'), err
}

// A failure is the body of every refusal, and the last line of a stream that fails.
type failure struct {
	Error struct {
		Code    string  `json:"code"`
		Message string  `json:"message"`
		Detail  message `json:"detail"`
	} `json:"error"`
}

func failureOf(s *status.Status) (f failure) {
	f.Error.Code, f.Error.Message, f.Error.Detail = code.Code(s.Code()).String(), s.Message(), message{&metadv1.ErrorDetail{}}
	for _, detail := range s.Details() {
		if detail, ours := detail.(*metadv1.ErrorDetail); ours {
			f.Error.Detail = message{detail}
		}
	}
	return f
}

func fail(w http.ResponseWriter, httpStatus int, s *status.Status) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(httpStatus)
	_ = json.NewEncoder(w).Encode(failureOf(s)) // if the client has gone, there is no one to tell
}

// refusal is the status of a request that is turned away before it reaches the gRPC server.
func refusal(c codes.Code, hint, format string, args ...any) *status.Status {
	s := status.New(c, fmt.Sprintf(format, args...))
	if detailed, err := s.WithDetails(&metadv1.ErrorDetail{Hint: hint, NotApplied: true}); err == nil {
		return detailed
	}
	return s
}

func refuse(w http.ResponseWriter, httpStatus int, c codes.Code, hint, format string, args ...any) {
	fail(w, httpStatus, refusal(c, hint, format, args...))
}
