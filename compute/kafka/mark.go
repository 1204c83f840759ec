package kafka

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/metad/metad/compute"
)

// readMark returns the last epoch that was written, or 0. If a transaction that may change it is still
// open after wait, the error is kerr.UnstableOffsetCommit.
func (p *producer) readMark(ctx context.Context, wait time.Duration) (marked compute.Epoch, err error) {
	err = repeatWhile(ctx, kerr.UnstableOffsetCommit, wait, func() (err error) {
		marked, err = p.fetchMark(ctx, []kmsg.OffsetFetchRequestTopic{{Topic: p.config.Topic, Partitions: []int32{0}}})
		if err == nil {
			// The job may have written the batch to another topic before an update. This request alone would
			// not do: it does not show a group's first offset while that is pending.
			var elsewhere compute.Epoch
			elsewhere, err = p.fetchMark(ctx, nil)
			marked = max(marked, elsewhere)
		}
		return err
	})
	return marked, errors.Wrapf(err, "read the offset of group %s", p.id)
}

// fetchMark returns the group's highest offset in these topics or, with nil, in all.
func (p *producer) fetchMark(ctx context.Context, topics []kmsg.OffsetFetchRequestTopic) (marked compute.Epoch, err error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.Topics, request.RequireStable = p.id, topics, true
	response, err := request.RequestWith(ctx, p.client)
	switch {
	case err != nil:
		return 0, err
	case response.Version < 7:
		return 0, errOldBroker
	case response.ErrorCode == kerr.GroupIDNotFound.Code:
		return 0, nil
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return 0, err
			}
			marked = max(marked, compute.Epoch(max(partition.Offset, 0)))
		}
	}
	return marked, kerr.ErrorForCode(response.ErrorCode)
}

// errOldBroker is for a broker that could answer with a mark that a committed transaction is about to change.
var errOldBroker = errors.Wrap(kerr.UnsupportedVersion, "kafka_sink needs Kafka 2.5 or later")

func (p *producer) writeMark(ctx context.Context, epoch compute.Epoch) error {
	id, idEpoch, err := p.client.ProducerID(ctx)
	if err != nil {
		return errors.Wrap(err, "become the transactional producer")
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = p.id, p.id, id, idEpoch
	// A broker answers so until it has finished the last transaction.
	err = repeatWhile(ctx, kerr.ConcurrentTransactions, transactionTimeout, func() error {
		response, err := add.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if err != nil {
		return errors.Wrapf(err, "add group %s to the transaction", p.id)
	}
	partition := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	partition.Offset = int64(epoch)
	commit := kmsg.NewPtrTxnOffsetCommitRequest()
	commit.TransactionalID, commit.Group, commit.ProducerID, commit.ProducerEpoch = p.id, p.id, id, idEpoch
	commit.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: p.config.Topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{partition}}}
	response, err := commit.RequestWith(ctx, p.client)
	if err == nil {
		if err = errNoAnswer; len(response.Topics) == 1 && len(response.Topics[0].Partitions) == 1 {
			err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
		}
	}
	return errors.Wrapf(err, "commit the offset of group %s", p.id)
}

// repeatWhile makes a request again for as long as a broker says that it is busy, up to a limit.
func repeatWhile(ctx context.Context, busy error, limit time.Duration, request func() error) error {
	for began := time.Now(); ; {
		err := request()
		if !errors.Is(err, busy) || time.Since(began) > limit {
			return err
		}
		if err := sleep(ctx, min(minBackoff+time.Since(began)/4, maxBackoff)); err != nil {
			return err
		}
	}
}
