package kafka

import (
	"context"
	"iter"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/metad/metad/compute"
)

// transactionTimeout bounds the writing of one batch, and how long one that a dead worker left open can
// hold up the topic's readers if its job never runs again.
const transactionTimeout = time.Minute

// A producer writes one writer's batches, each in one transaction. That transaction also commits the
// batch's epoch as the offset of a consumer group, the mark, so Kafka itself knows what has been written.
// The transactional id and the group have the same name.
type producer struct {
	config sinkConfig
	id     string
	// client is nil at first and after an error: only a new one can tell what became of a transaction.
	client *kgo.Client
	// sole says that the client has fenced off every earlier one with its id. Marked is then the mark, since
	// any later one would fence it off in turn.
	sole   bool
	marked compute.Epoch
}

func (p *producer) connect() (err error) {
	c := p.config
	p.client, err = c.connect(
		kgo.TransactionalID(p.id), kgo.TransactionTimeout(transactionTimeout), kgo.DefaultProduceTopic(c.Topic),
		kgo.ProducerBatchMaxBytes(int32(c.MaxMessageBytes)), kgo.MaxBufferedBytes(max(maxBuffered, int(c.MaxMessageBytes))),
		// Later versions add offsets to a transaction in another way, and every broker still takes this one.
		kgo.MaxVersions(kversion.V3_8_0()),
	)
	return err
}

func (p *producer) close() {
	if p.client != nil {
		p.client.Close()
	}
	p.client, p.sole = nil, false
}

// publish writes an epoch's records, unless they have been written. It waits for so long for a transaction
// that another worker has open, and then aborts that.
func (p *producer) publish(ctx context.Context, epoch compute.Epoch, records iter.Seq2[*kgo.Record, error], wait time.Duration) (err error) {
	if p.client == nil {
		if err := p.connect(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, transactionTimeout, errors.Newf("the brokers did not finish within %s", transactionTimeout))
	defer cancel()
	defer func() {
		if err != nil {
			p.abandon(ctx)
		}
	}()
	if !p.sole {
		if p.marked, err = p.readMark(ctx, wait); err == nil && p.marked >= epoch {
			return nil
		} else if err != nil && !errors.Is(err, kerr.UnstableOffsetCommit) {
			return err
		}
		if _, _, err := p.client.ProducerID(ctx); err != nil {
			return errors.Wrap(err, "become the transactional producer")
		}
		if p.marked, err = p.readMark(ctx, transactionTimeout); err != nil {
			return err
		}
		p.sole = true
	}
	if p.marked >= epoch {
		return nil
	}
	if err := p.transact(ctx, epoch, records); err != nil {
		return err
	}
	p.marked = epoch
	return nil
}

func (p *producer) transact(ctx context.Context, epoch compute.Epoch, records iter.Seq2[*kgo.Record, error]) error {
	if err := p.client.BeginTransaction(); err != nil {
		return errors.Wrap(err, "begin a transaction")
	}
	// The mark goes first, so that other workers see that the batch is being written.
	if err := p.writeMark(ctx, epoch); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	failOn := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
	}
	for record, err := range records {
		if failOn(record, err); ctx.Err() != nil {
			break
		}
		p.client.Produce(ctx, record, failOn)
	}
	if err := p.client.Flush(ctx); err != nil || ctx.Err() != nil {
		return errors.Wrap(context.Cause(ctx), "write the messages")
	}
	return errors.Wrap(p.client.EndTransaction(ctx, kgo.TryCommit), "commit the transaction")
}

// abandon closes the client. It first tries to abort its transaction, which would hold up the topic's readers.
func (p *producer) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if p.client.AbortBufferedRecords(ctx) == nil {
		_ = p.client.EndTransaction(ctx, kgo.TryAbort) // Otherwise the next producer with this id aborts it.
	}
	p.close()
}
