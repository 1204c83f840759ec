package requests

import (
	"crypto/sha256"
	"encoding/binary"

	"google.golang.org/protobuf/proto"
)

// A Call is a request that has been measured, which takes as long as the request is large.
type Call struct {
	caller  CallerID
	by      string
	request Request
	size    int
	// digest tells a retry from another request with the same id.
	digest uint64
}

// NewCall measures a request. It may run on any goroutine.
func NewCall(caller CallerID, by string, request Request) Call {
	// A request that came off the wire can be encoded again.
	encoded, _ := proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte(proto.MessageName(request)), request)
	sum := sha256.Sum256(encoded)
	return Call{caller: caller, by: by, request: request, size: len(encoded), digest: binary.BigEndian.Uint64(sum[:])}
}
