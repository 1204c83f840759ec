package storage

import (
	"context"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/cockroachdb/errors"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// OpenBucket opens SCHEME://BUCKET/PREFIX?OPTIONS with the gocloud driver that the program links
// for the scheme. It makes no request.
func OpenBucket(ctx context.Context, address string, log *slog.Logger) (*Storage, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Scheme == "" || u.Host == "":
		return nil, errors.New("the URL must be of the form s3://BUCKET/PREFIX")
	case u.User != nil:
		return nil, errors.New("the URL cannot hold credentials: give them in the environment")
	case !blob.DefaultURLMux().ValidBucketScheme(u.Scheme):
		return nil, errors.Newf("this program has no driver for %s:// URLs; it has %v", u.Scheme, blob.DefaultURLMux().BucketSchemes())
	}
	location, prefix := u.Scheme+"://"+u.Host, strings.Trim(u.Path, "/")
	u.Path, u.RawPath = "", ""
	// S3 has no checksum for a range, which the AWS SDK would print at every read. State has its own.
	if options := u.Query(); u.Scheme == "s3" && !options.Has("response_checksum_validation") {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&response_checksum_validation=when_required", "&")
	}
	opened, err := blob.OpenBucket(ctx, u.String())
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		opened, location = blob.PrefixedBucket(opened, prefix+"/"), location+"/"+prefix
	}
	return newStorage(bucket{opened}, location, log), nil
}

type bucket struct{ *blob.Bucket }

func (b bucket) write(ctx context.Context, name string, content io.Reader) error {
	return b.Upload(ctx, name, content, &blob.WriterOptions{ContentType: "application/octet-stream", MaxConcurrency: 2})
}

func (b bucket) read(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
	reader, err := b.NewRangeReader(ctx, name, offset, length, nil)
	return reader, missingAsNotExist(err)
}

func (b bucket) list(ctx context.Context, prefix string, found func(Entry)) error {
	objects := b.List(&blob.ListOptions{Prefix: prefix, Delimiter: "/"})
	for {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, and not the end of the listing.
			return nil
		} else if err != nil {
			return err
		}
		// Some tools leave an empty object that is named as the folder itself.
		if object.Key != prefix || !strings.HasSuffix(prefix, "/") {
			found(Entry{Name: strings.TrimSuffix(object.Key, "/"), Size: object.Size, Folder: object.IsDir})
		}
	}
}

func (b bucket) remove(ctx context.Context, name string) error {
	return missingAsNotExist(b.Delete(ctx, name))
}

func missingAsNotExist(err error) error {
	if gcerrors.Code(err) == gcerrors.NotFound {
		return fs.ErrNotExist
	}
	return err
}

// mayPass is true of all but a refusal of the request itself.
func (bucket) mayPass(err error) bool {
	var answer interface{ HTTPStatusCode() int }
	if errors.As(err, &answer) && answer.HTTPStatusCode()/100 == 4 {
		return answer.HTTPStatusCode() == http.StatusRequestTimeout || answer.HTTPStatusCode() == http.StatusTooManyRequests
	}
	switch gcerrors.Code(err) {
	case gcerrors.NotFound, gcerrors.PermissionDenied, gcerrors.InvalidArgument, gcerrors.FailedPrecondition, gcerrors.Unimplemented:
		return false
	default:
		return !errors.Is(err, fs.ErrNotExist)
	}
}
