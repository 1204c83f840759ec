package driver

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/migrations"
)

// campaignPause keeps a daemon whose terms end at once from spinning.
const campaignPause = 200 * time.Millisecond

// errUnusable marks a store that no retry will make readable.
var errUnusable = errors.New("unusable store")

// Config is a seat's settings.
type Config struct {
	Advertise   string
	Coordinator coordinator.Config
	Logger      *slog.Logger
	Meter       Meter
}

// A Meter is told what terms do. Its methods are called concurrently, and must not block.
type Meter interface {
	Stepped(tally coordinator.Tally)
	Committed(took time.Duration)
}

// A Seat is one daemon's place in the election. Its methods are safe for concurrent use.
type Seat struct {
	cfg   Config
	store *store.Store
	term  atomic.Pointer[Term]

	tried     chan struct{}
	markTried func()
}

// NewSeat returns a seat that does not lead until it is Run.
func NewSeat(st *store.Store, cfg Config) *Seat {
	s := &Seat{cfg: cfg, store: st, tried: make(chan struct{})}
	s.markTried = sync.OnceFunc(func() { close(s.tried) })
	return s
}

// CheckFormat refuses a store that this release must not touch.
func CheckFormat(ctx context.Context, st *store.Store) error {
	version, found, err := st.Get(ctx, catalog.FormatKey)
	if err != nil {
		return err
	}
	return errors.Mark(migrations.Check(version, found), errUnusable)
}

// Run leads whenever it is elected. It returns nil when ctx ends, or why the store cannot be read.
func (s *Seat) Run(ctx context.Context) error {
	var last string
	for {
		err := s.lead(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // the term ended because it was told to
		}
		if errors.Is(err, errUnusable) {
			return errors.Wrap(err, "refusing to lead")
		}
		if err.Error() != last {
			last = err.Error()
			s.cfg.Logger.Warn("not leading; standing for election again", "cause", last)
		}
		s.markTried()
		select {
		case <-time.After(campaignPause):
		case <-ctx.Done():
		}
	}
}

// lead waits to be elected, and returns why the term ended.
func (s *Seat) lead(ctx context.Context) error {
	if err := CheckFormat(ctx, s.store); err != nil {
		return err
	}
	leadership, err := s.store.Campaign(ctx, s.cfg.Advertise)
	if err != nil {
		return err
	}
	defer leadership.Resign()
	// Another leader may have migrated the store while this daemon waited.
	if err := CheckFormat(ctx, s.store); err != nil {
		return err
	}
	records, err := leadership.Load(ctx)
	if err != nil {
		return err
	}
	stored, err := catalog.LoadRecords(records)
	if err != nil {
		return errors.Mark(err, errUnusable)
	}
	defer s.term.Store(nil)
	t := newTerm(ctx, leadership, s.cfg.Logger, s.cfg.Meter)
	return t.run(stored, s.cfg.Coordinator, func() {
		s.term.Store(t)
		s.markTried()
	})
}

// Tried is closed once the seat has led, or has failed to for a reason that may pass.
func (s *Seat) Tried() <-chan struct{} { return s.tried }

// Address returns the address that this daemon advertises.
func (s *Seat) Address() string { return s.cfg.Advertise }

// Health returns what is known of the store.
func (s *Seat) Health() store.Health { return s.store.Health() }

// NotLeading is the refusal of a daemon that has no term.
type NotLeading struct {
	// Leader is the address of another daemon that leads, if one is known.
	Leader string
	// Cause is why there is no leader, if that is known.
	Cause error
}

func (e *NotLeading) Error() string {
	switch {
	case e.Cause != nil:
		return "there is no leader: " + e.Cause.Error()
	case e.Leader != "":
		return "this daemon does not lead; " + e.Leader + " does"
	default:
		return "no leader has been elected yet"
	}
}

// Term returns the current term, or else a *NotLeading.
func (s *Seat) Term() (*Term, error) {
	if t := s.term.Load(); t != nil && t.ctx.Err() == nil && t.leadership.Held() {
		return t, nil
	}
	if leader, known := s.store.Leader(); known && leader != s.cfg.Advertise {
		return nil, &NotLeading{Leader: leader}
	}
	return nil, &NotLeading{Cause: s.store.Health().Err}
}
