package store

import (
	"context"

	"github.com/cockroachdb/errors"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/metad/metad/catalog"
)

// Commit stores w, all or nothing. Nil means that it is wholly and durably there.
//
// Any error, a malformed w or the end of ctx included, ends the leadership. The next leader's Load
// then sees w wholly or not at all. While etcd is full or has no quorum, Commit keeps trying until
// it has made no progress for 30 seconds or the lease is lost, and Health says why.
func (l *Leadership) Commit(ctx context.Context, w catalog.Write) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := within(ctx, l.ctx)
	defer cancel()
	if err := l.commit(ctx, w); err != nil {
		l.end(errors.Wrap(err, "committing"))
		return l.Err()
	}
	return nil
}

func (l *Leadership) commit(ctx context.Context, w catalog.Write) error {
	if err := checkWrite(w); err != nil {
		return err
	}
	if l.parts == nil {
		if _, err := l.load(ctx); err != nil {
			return err
		}
	}
	batches := l.keys.split(l.parts.edits(w))
	if len(batches) == 1 {
		return l.write(ctx, batches[0])
	}
	return l.writeStaged(ctx, batches[0], batches[1:])
}

// writeStaged stores the batches in rest under staging keys, where they mean nothing yet. Then one
// transaction commits the write: it applies first, and sets the key that obliges this leader, or
// the next, to apply the rest.
func (l *Leadership) writeStaged(ctx context.Context, first batch, rest []batch) error {
	for i, b := range rest {
		data, err := b.encode()
		if err != nil {
			return err
		}
		if err := l.write(ctx, batch{{Name: stagedName(i), Value: data}}); err != nil {
			return err
		}
	}
	if err := l.write(ctx, first, l.keys.op(edit{Name: committedName})); err != nil {
		return err
	}
	for i, b := range rest {
		if err := l.applyStaged(ctx, stagedName(i), b, i == len(rest)-1); err != nil {
			return err
		}
	}
	return nil
}

// applyStaged applies a staged batch and removes it. The last one takes the commit key with it.
func (l *Leadership) applyStaged(ctx context.Context, name string, b batch, last bool) error {
	cleanup := batch{{Name: name, Delete: true}}
	if last {
		cleanup = append(cleanup, edit{Name: committedName, Delete: true})
	}
	return l.write(ctx, b, l.keys.ops(cleanup)...)
}

// finishStaged completes the staged write that an earlier leader committed, if there is one.
// Campaign has dropped any that was not committed.
func (l *Leadership) finishStaged(ctx context.Context) error {
	staged := l.keys.under(stagedNames)
	for {
		resp, err := l.store.get(ctx, staged.start, clientv3.WithRange(staged.end), clientv3.WithLimit(1))
		if err != nil || len(resp.Kvs) == 0 {
			return err
		}
		kv := resp.Kvs[0]
		b, err := decodeBatch(kv.Value)
		if err != nil {
			return errors.Wrapf(err, "the key %q does not decode", kv.Key)
		}
		if err := l.applyStaged(ctx, l.keys.name(kv.Key), b, !resp.More); err != nil {
			return err
		}
	}
}

// write is the one function through which a leader changes etcd. It applies b and extra in one
// transaction, exactly once, or else it ends the leadership.
//
// An error from etcd leaves the outcome unknown, so write sends the same transaction until it gets
// an answer. Only the first copy to arrive finds the sequence it expects; the others read instead.
func (l *Leadership) write(ctx context.Context, b batch, extra ...clientv3.Op) error {
	sequence := l.keys.key(sequenceName)
	// This put is not nested: etcd 3.4 would let a transaction with only nested puts past its quota.
	ops := append(nest(append(l.keys.ops(b), extra...)), clientv3.OpPut(sequence, ""))
	conditions := []clientv3.Cmp{l.fenced(), clientv3.Compare(clientv3.Version(sequence), "=", l.sequence)}

	resp, err := l.store.txn(ctx, l.store.writing(), clientv3.OpTxn(conditions, ops, l.keys.readStanding()))
	if err == nil && !resp.Succeeded {
		switch found := standingIn(resp); {
		case found.seat.created != l.fence.Load():
			err = errDeposed
		case found.sequence != l.sequence+1:
			err = errors.Newf("something other than metad has changed the key %q", sequence)
		}
	}
	if err != nil {
		l.end(errors.Wrap(err, "writing to etcd"))
		return l.Err()
	}
	l.sequence++
	l.store.wrote(b)
	return nil
}

// fenced holds for as long as this leadership's election key exists.
func (l *Leadership) fenced() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(l.keys.key(leaderName)), "=", l.fence.Load())
}
