package cli

import (
	"bytes"
	"context"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"gocloud.dev/blob"
)

// An object is a backup in object storage.
type object struct {
	bucket *blob.Bucket
	key    string
	// name is its URL without the options, for people.
	name string
}

func isURL(place string) bool { return strings.Contains(place, "://") }

// openObject opens the bucket of SCHEME://BUCKET/KEY?OPTIONS, which makes no request.
func openObject(ctx context.Context, address string) (*object, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || u.Path == "" || strings.HasSuffix(u.Path, "/"):
		return nil, usagef("the URL must be of the form s3://BUCKET/KEY")
	case u.User != nil:
		return nil, usagef("the URL cannot hold credentials: give them in the environment")
	case !blob.DefaultURLMux().ValidBucketScheme(u.Scheme):
		return nil, usagef("there is no driver for %s:// URLs, only for %s", u.Scheme, strings.Join(blob.DefaultURLMux().BucketSchemes(), ", "))
	}
	o := &object{key: strings.TrimPrefix(u.Path, "/"), name: u.Scheme + "://" + u.Host + u.Path}
	u.Path, u.RawPath = "", ""
	// A backup has a checksum of its own, and the AWS SDK would print a warning where the store gives none.
	if u.Scheme == "s3" && !u.Query().Has("response_checksum_validation") {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&response_checksum_validation=when_required", "&")
	}
	o.bucket, err = blob.OpenBucket(ctx, u.String())
	return o, errors.Wrap(err, o.name)
}

func (o *object) close() { _ = o.bucket.Close() }

// save replaces the object at once, and returns nil only if it then reads back the same.
func (o *object) save(ctx context.Context, data []byte) error {
	writing, cancel := withTimeFor(ctx, int64(len(data)))
	defer cancel()
	if err := o.bucket.WriteAll(writing, o.key, data, &blob.WriterOptions{ContentType: "application/octet-stream"}); err != nil {
		return errors.WithHint(errors.Wrapf(err, "write %s", o.name), bucketHint)
	}
	stored, err := o.read(ctx)
	if err == nil && !bytes.Equal(stored, data) {
		return errors.WithHint(errors.Newf("%s does not read back as it was written", o.name), "Check that nothing else writes to it, and try again.")
	}
	return err
}

const bucketHint = "Check the URL, its region and endpoint options, and the credentials in the environment."

func (o *object) read(ctx context.Context) ([]byte, error) {
	asking, cancel := withTimeFor(ctx, 0)
	defer cancel()
	var data []byte
	attributes, err := o.bucket.Attributes(asking, o.key)
	if err == nil {
		reading, cancel := withTimeFor(ctx, attributes.Size)
		defer cancel()
		data, err = o.bucket.ReadAll(reading, o.key)
	}
	return data, errors.WithHint(errors.Wrapf(err, "read %s", o.name), bucketHint)
}

// withTimeFor allows a minute, and a second for each 256 KiB. The AWS SDK would wait for a silent server for ever.
func withTimeFor(ctx context.Context, size int64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, time.Minute+time.Duration(size>>18)*time.Second)
}

// fetchBackup returns a backup from object storage.
func fetchBackup(ctx context.Context, address string) (io.ReadCloser, error) {
	o, err := openObject(ctx, address)
	if err != nil {
		return nil, err
	}
	defer o.close()
	data, err := o.read(ctx)
	return io.NopCloser(bytes.NewReader(data)), err
}
