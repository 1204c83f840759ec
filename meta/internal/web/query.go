package web

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// The gateway ignores a parameter that it does not know, so that POST /v1/reschedule?dry_run=true
// would reschedule. Its parser can be replaced only for the whole process, which may not be ours.

type queryKey struct{}

// withQuery returns the request as the gateway is to see it, with its query noted for strictConn.
func withQuery(r *http.Request) (*http.Request, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refusal(codes.InvalidArgument, "percent-encode its values", "the query is malformed: %v", err).Err()
	}
	if !utf8.ValidString(r.URL.Path) {
		return nil, refusal(codes.InvalidArgument, "give names and ids as they are listed", "the path is not UTF-8").Err()
	}
	if r.Method != http.MethodGet && len(query) > 0 {
		return nil, refusal(codes.InvalidArgument, "put the fields in a JSON body", "only a GET takes a query").Err()
	}
	// A key is given as it is. Read as base64, as the gateway would, "word" would be located as some other key.
	for i, key := range query["key"] {
		query["key"][i] = base64.StdEncoding.EncodeToString([]byte(key))
	}
	r = r.Clone(context.WithValue(r.Context(), queryKey{}, query))
	r.URL.RawQuery = query.Encode()
	return r, nil
}

// A strictConn refuses a call whose query names a field that its request does not have.
type strictConn struct{ conn grpc.ClientConnInterface }

func (c strictConn) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	if err := checkQuery(ctx, method); err != nil {
		return err
	}
	return c.conn.Invoke(ctx, method, request, reply, opts...)
}

func (c strictConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	if err := checkQuery(ctx, method); err != nil {
		return nil, err
	}
	return c.conn.NewStream(ctx, desc, method, opts...)
}

func checkQuery(ctx context.Context, method string) error {
	rpc, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(method[1:], "/", ".")))
	if err != nil {
		return err
	}
	request := rpc.(protoreflect.MethodDescriptor).Input()
	query, _ := ctx.Value(queryKey{}).(url.Values)
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if request.Fields().ByTextName(name) == nil {
			return refusal(codes.InvalidArgument, "the parameters are the fields of "+string(request.FullName()),
				"unknown parameter %q", name).Err()
		}
	}
	return nil
}
