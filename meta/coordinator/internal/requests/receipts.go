package requests

import (
	"time"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/clock"
)

const (
	maxReceipts = 1 << 20
	// receiptLife is the promised hour, and a margin for the clocks of different leaders.
	receiptLife = 70 * time.Minute
	// expiryBatch bounds the deletions that expiry adds to one write.
	expiryBatch = 4000
)

// receipts keeps the answers of requests that have changed something, in the catalog.
type receipts struct {
	clock    *clock.Clock
	head     *catalog.Catalog
	expireAt time.Time
}

func (r *receipts) put(t *Task) {
	if t.id != "" {
		r.head.PutReceipt(&catalog.Receipt{ID: t.id, Digest: t.digest, Time: r.clock.Now(), Answer: t.encodeOutcome()})
	}
}

func (t *Task) encodeOutcome() []byte {
	answer, _ := proto.MarshalOptions{Deterministic: true}.Marshal(t.Outcome) // all its text is valid UTF-8
	return answer
}

// amendAnswer stores what has been added to a task's outcome since it was recorded.
func (r *receipts) amendAnswer(t *Task) {
	if receipt := r.head.Receipt(t.id); receipt != nil {
		next := *receipt
		next.Answer = t.encodeOutcome()
		r.head.PutReceipt(&next)
	}
}

// amend stores which job a task waits for, or why that job did not start.
func (r *receipts) amend(t *Task, starting catalog.JobID, failure string) {
	if receipt := r.head.Receipt(t.id); receipt != nil {
		next := *receipt
		next.Starting, next.Failure = starting, failure
		r.head.PutReceipt(&next)
	}
}

func (r *receipts) expire() {
	if r.clock.Now().Before(r.expireAt) {
		return
	}
	var expired []catalog.RequestID
	for receipt := range r.head.Receipts() {
		if r.clock.Since(receipt.Time) > receiptLife && len(expired) < expiryBatch {
			expired = append(expired, receipt.ID)
		}
	}
	for _, id := range expired {
		r.head.DeleteReceipt(id)
	}
	if len(expired) < expiryBatch {
		r.expireAt = r.clock.Now().Add(time.Minute)
	}
}

// replay gives a retry the answer in its receipt, or has it wait if there is none yet.
func (t *Task) replay(receipt *catalog.Receipt) {
	switch err := proto.Unmarshal(receipt.Answer, t.Outcome); {
	case err != nil:
		t.End(errors.Wrap(err, "decoding the stored answer"))
	case receipt.Failure != "":
		t.End(notStarted(receipt.Failure))
	case receipt.Starting != 0:
		t.starting = receipt.Starting
		t.queue.enqueue(t)
	default:
		t.End(nil)
	}
}
