package kafka

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/workerslot"
)

// A draft is in memory until its barrier, so these bound it. It cannot simply block when it is full, since
// the barrier comes behind the records.
const (
	// hungryBytes is the size at which it asks for the barrier.
	hungryBytes = 4 << 20
	// slowBytes is the size from which it takes only 1 MiB a second, as while Kafka or the leader is away.
	slowBytes = 32 << 20
	fullBytes = 512 << 20

	paceBytes = 16 << 10
)

// messageOverhead is more than Kafka adds to a batch of one message.
const messageOverhead = 128

// A receipt is one actor's records of one epoch: a format's number and the actor's id as varints, and then
// each record's key and value with their lengths. An empty key stands for none.
type receipt []byte

const receiptFormat = 1

var errReceipt = errors.Mark(errors.New("the saved records are not those of a kafka_sink of this version"), errUndecodable)

func (r receipt) actor() (workerslot.ActorID, error) {
	actor, _, err := r.split()
	return actor, err
}

func (r receipt) split() (actor workerslot.ActorID, records []byte, err error) {
	if len(r) > 0 && r[0] == receiptFormat {
		if id, n := protowire.ConsumeVarint(r[1:]); n > 0 && id <= math.MaxUint32 {
			return workerslot.ActorID(id), r[1+n:], nil
		}
	}
	return 0, nil, errReceipt
}

func (r receipt) records() iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		_, rest, err := r.split()
		take := func() []byte {
			field, n := protowire.ConsumeBytes(rest)
			if n < 0 {
				err = errReceipt
			}
			rest = rest[max(n, 0):]
			return field
		}
		for err == nil && len(rest) > 0 {
			record := &kgo.Record{Key: take(), Value: take()}
			if len(record.Key) == 0 {
				record.Key = nil
			}
			if err == nil && !yield(record, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// A draft is a receipt in the making.
type draft struct {
	sink    *sink
	receipt receipt
}

func newDraft(s *sink, actor workerslot.ActorID) *draft {
	return &draft{sink: s, receipt: protowire.AppendVarint([]byte{receiptFormat}, uint64(actor))}
}

// Write refuses a record that is too large now, while its epoch can still be given up.
func (d *draft) Write(ctx context.Context, record engine.Record) error {
	if d.sink.OmitKeys {
		record.Key = nil
	}
	if size := len(record.Key) + len(record.Value) + messageOverhead; size > int(d.sink.MaxMessageBytes) {
		return errors.Newf("a record needs %d bytes, and max_message_bytes is %d", size, d.sink.MaxMessageBytes)
	}
	before := len(d.receipt)
	d.receipt = protowire.AppendBytes(protowire.AppendBytes(d.receipt, record.Key), record.Value)
	size := len(d.receipt)
	if size/hungryBytes > before/hungryBytes {
		d.sink.hungry()
	}
	switch steps := size/paceBytes - before/paceBytes; {
	case size > fullBytes:
		return errors.Newf("an actor has gathered %d MiB for Kafka, and no checkpoint has come", fullBytes>>20)
	case before > slowBytes && steps > 0:
		return sleep(ctx, time.Duration(steps)*time.Second*paceBytes/(1<<20))
	}
	return nil
}

func (d *draft) Prepare(context.Context, compute.Epoch) ([]byte, error) { return d.receipt, nil }

func (*draft) Abort() {}
