package web

import (
	"bytes"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/cockroachdb/errors"
	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/specfile"
	"github.com/metad/metad/meta/internal/auth"
)

// yamlTypes are the media types that say that a body is a job file. A file in JSON is YAML too.
var yamlTypes = []string{"application/yaml", "application/x-yaml", "text/yaml"}

// withJobFiles turns a POST of a job file into the JSON request that it stands for. The request's
// other fields come from the query.
func (s *Server) withJobFiles(next http.Handler) http.HandlerFunc {
	var parsing sync.Mutex // a file takes many times its size to parse, so one is parsed at a time
	return func(w http.ResponseWriter, r *http.Request) {
		if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); r.Method != http.MethodPost || !slices.Contains(yamlTypes, kind) {
			next.ServeHTTP(w, r)
			return
		}
		if err := s.require(auth.Admin, r); err != nil {
			fail(w, http.StatusForbidden, status.Convert(err))
			return
		}
		parsing.Lock()
		body, err := jobFileAsJSON(r)
		parsing.Unlock()
		if err != nil {
			refuse(w, http.StatusBadRequest, codes.InvalidArgument, errors.FlattenHints(err), "%v", err)
			return
		}
		r = r.Clone(r.Context())
		r.Body, r.ContentLength, r.URL.RawQuery = io.NopCloser(bytes.NewReader(body)), int64(len(body)), ""
		r.Header.Set("Content-Type", jsonType)
		next.ServeHTTP(w, r)
	}
}

func jobFileAsJSON(r *http.Request) ([]byte, error) {
	specs, err := specfile.Jobs("the body", r.Body)
	if err != nil {
		return nil, err
	}
	var request proto.Message
	switch r.URL.Path {
	case "/v1/jobs/apply":
		request = &metadv1.ApplyJobsRequest{Specs: specs}
	case "/v1/jobs":
		request = &metadv1.CreateJobRequest{Spec: specs[0]}
	case "/v1/jobs/update":
		request = &metadv1.UpdateJobRequest{Spec: specs[0]}
	default:
		return nil, errors.WithHint(errors.New("this route takes no job file"), "send it to /v1/jobs/apply, /v1/jobs or /v1/jobs/update")
	}
	if _, several := request.(*metadv1.ApplyJobsRequest); len(specs) > 1 && !several {
		return nil, errors.WithHint(errors.Newf("the body has %d jobs, and this route takes one", len(specs)), "send it to /v1/jobs/apply")
	}
	if err := fillFromQuery(request, r.URL.RawQuery); err != nil {
		return nil, err
	}
	body, err := protojson.Marshal(request)
	if len(body) > maxBody {
		return nil, errors.WithHint(errors.Newf("the jobs come to over %d MiB as JSON", maxBody>>20), "the command line takes larger ones")
	}
	return body, err
}

func fillFromQuery(request proto.Message, rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return errors.Wrap(err, "the query is malformed")
	}
	descriptor := request.ProtoReflect().Descriptor()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if field := descriptor.Fields().ByTextName(name); field == nil || field.Message() != nil {
			return errors.WithHintf(errors.Newf("unknown parameter %q", name), "the parameters are the other fields of %s", descriptor.FullName())
		}
	}
	return new(runtime.DefaultQueryParser).Parse(request, query, utilities.NewDoubleArray(nil))
}
