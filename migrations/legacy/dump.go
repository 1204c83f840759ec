package legacy

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"strings"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
)

const (
	// maxInflated is for one gzipped record.
	maxInflated = 64 << 20

	workerKeys  = "cf/worker/"
	jobKeys     = "cf/table_fragments/"
	planKey     = "default/migration_plan"
	revisionKey = "default/table_revision"
)

// A dump is the records that matter, decoded.
type dump struct {
	workers  []keyed[*format0.Worker]
	jobs     []keyed[*format0.Job]
	plan     format0.MigrationPlan
	revision uint64
	ignored  int
}

// keyed is a value, and the key by which to name it in an error.
type keyed[T any] struct {
	key   string
	value T
}

func readDump(r io.Reader) (*dump, error) {
	output, err := readEtcdctl(r)
	if err != nil {
		return nil, errors.WithHint(err, dumpHint)
	}
	d := &dump{}
	for _, kv := range output.Kvs {
		if err := d.add(string(kv.Key), kv.Value); err != nil {
			return nil, broken(string(kv.Key), err)
		}
	}
	if len(d.workers)+len(d.jobs) == 0 {
		return nil, errors.WithHint(errors.Newf("the dump has no key under %s or %s", workerKeys, jobKeys), dumpHint)
	}
	return d, nil
}

func (d *dump) add(key string, value []byte) error {
	switch {
	case strings.HasPrefix(key, workerKeys):
		w := &format0.Worker{}
		d.workers = append(d.workers, keyed[*format0.Worker]{key, w})
		return decode(value, w)
	case strings.HasPrefix(key, jobKeys):
		j := &format0.Job{}
		d.jobs = append(d.jobs, keyed[*format0.Job]{key, j})
		return decode(value, j)
	case key == planKey:
		return decode(value, &d.plan)
	case key == revisionKey:
		if len(value) != 8 || value[0] >= 0x80 {
			return errors.New("it is not a counter of 8 bytes")
		}
		d.revision = binary.BigEndian.Uint64(value)
	default:
		d.ignored++
	}
	return nil
}

func decode(value []byte, m proto.Message) (err error) {
	// No protobuf starts like this: wire type 7 does not exist.
	if bytes.HasPrefix(value, []byte{0x1f, 0x8b}) {
		if value, err = inflate(value); err != nil {
			return errors.Wrap(err, "it does not inflate")
		}
	}
	if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(value, m) != nil {
		return errors.New("it is cut off, or does not decode")
	}
	return nil
}

func inflate(value []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(value))
	if err != nil {
		return nil, err
	}
	inflated, err := io.ReadAll(io.LimitReader(r, maxInflated+1))
	if len(inflated) > maxInflated {
		return nil, errors.Newf("it passes the limit of %d MiB", maxInflated>>20)
	}
	return inflated, err
}

// broken names the record that cause is about, or returns nil if cause is.
func broken(key string, cause error) error {
	if cause == nil {
		return nil
	}
	return errors.WithHint(errors.Newf("record %+.200q: %s", key, cause.Error()),
		"nothing was written; let the RisingWave cluster recover, then dump it again")
}
