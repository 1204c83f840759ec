package store

import (
	"context"

	"github.com/cockroachdb/errors"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/metad/metad/catalog"
)

// CheckIdle returns ErrInUse if any daemon leads or stands by. It writes nothing.
func (s *Store) CheckIdle(ctx context.Context) error {
	daemons, err := s.Daemons(ctx)
	if err != nil {
		return err
	}
	if len(daemons) > 0 {
		return inUse(daemons[0].Address)
	}
	seen, err := s.readSeat(ctx)
	if err == nil && !seen.vacant() {
		return inUse(seen.address)
	}
	return err
}

func inUse(address string) error {
	err := errors.Errorf("the store is %w", ErrInUse)
	if address != "" {
		err = errors.Errorf("%w, at %s", err, address)
	}
	return errors.WithHint(err, "Stop every daemon that uses it. One that was killed counts until its --lease-ttl has passed.")
}

// Seize is Campaign for a command that works on the store alone: where that would wait, it returns
// ErrInUse. A daemon that starts meanwhile stands by until the leadership is resigned.
func (s *Store) Seize(ctx context.Context) (*Leadership, error) {
	for {
		if err := s.CheckIdle(ctx); err != nil {
			return nil, err
		}
		if l, err := s.campaign(ctx, ""); l != nil || err != nil {
			return l, err
		}
	}
}

// Read is Load without leading, and so writes nothing. It fails while a large write is half applied.
func (s *Store) Read(ctx context.Context) ([]catalog.Record, error) {
	resp, err := s.do(ctx, s.asking(), clientv3.OpGet(s.keys.key(committedName)))
	if err != nil {
		return nil, errors.Wrap(err, "reading the records")
	}
	if resp.Get().Count > 0 {
		return nil, errors.WithHint(errors.New("the store holds a large write that is not wholly applied yet"),
			"A daemon finishes it when it starts.")
	}
	records, _, err := s.recordsAt(ctx, resp.Get().Header.Revision)
	return records, errors.Wrap(err, "reading the records")
}
