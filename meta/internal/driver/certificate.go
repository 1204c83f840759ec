package driver

import (
	"context"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/internal/reload"
)

const certificatePoll = 250 * time.Millisecond

// errUnfit marks the reason why a daemon keeps out of elections.
var errUnfit = errors.New("this daemon does not stand for election")

// Certificate returns when the daemon's current certificate is valid.
func (s *Seat) Certificate() reload.Validity {
	if s.cfg.TLS == nil {
		return reload.Validity{}
	}
	return reload.ValidityOf(s.cfg.TLS())
}

// unfit returns why no worker could connect to this daemon, or nil.
func (s *Seat) unfit() error {
	return errors.Mark(errors.Wrap(s.Certificate().Check(time.Now()), errUnfit.Error()), errUnfit)
}

// awaitUnfit returns why the daemon has become unfit, or nil when ctx ends. It polls, since the certificate
// may be replaced and the clock be set.
func (s *Seat) awaitUnfit(ctx context.Context) error {
	if s.cfg.TLS == nil {
		<-ctx.Done()
	}
	for sleep(ctx, certificatePoll) {
		if err := s.unfit(); err != nil {
			return err
		}
	}
	return nil
}
