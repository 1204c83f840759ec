package driver

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/meta/coordinator"
	"github.com/metad/metad/meta/internal/store"
	"github.com/metad/metad/meta/internal/upgrade"
)

// campaignPause keeps a daemon whose terms end at once from spinning.
const campaignPause = 200 * time.Millisecond

// Config is a seat's settings.
type Config struct {
	Advertise string
	// TLS gives the settings with which the daemon serves. It is nil for plain text.
	TLS         func() *tls.Config
	Coordinator coordinator.Config
	Upgrader    upgrade.Upgrader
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
	// loading ends when the latest election won has led to a term, or has come to nothing.
	loading atomic.Pointer[context.Context]

	tried     chan struct{}
	markTried func()

	created   time.Time
	heard     atomic.Int64  // when a worker was last heard, as the time since created
	asked     chan struct{} // says that a worker has asked this standby for the leader
	isolation isolation
}

// NewSeat returns a seat that does not lead until it is Run.
func NewSeat(st *store.Store, cfg Config) *Seat {
	s := &Seat{cfg: cfg, store: st, tried: make(chan struct{}), created: time.Now(), asked: make(chan struct{}, 1)}
	s.isolation.workerTimeout = cfg.Coordinator.WorkerTimeout
	s.markTried = sync.OnceFunc(func() { close(s.tried) })
	return s
}

// Run leads whenever it is elected. It returns nil when ctx ends, or why the store cannot be read.
func (s *Seat) Run(ctx context.Context) error {
	var attending sync.WaitGroup
	defer attending.Wait()
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	attending.Go(func() {
		s.store.Attend(ctx, store.Daemon{Address: s.cfg.Advertise, Format: s.cfg.Upgrader.Release.Format})
	})
	attending.Go(func() { s.volunteer(ctx) })

	var last error
	for {
		err := s.lead(ctx)
		if ctx.Err() != nil {
			return nil // the term ended because it was told to
		}
		if errors.Is(err, upgrade.ErrUnusable) {
			return errors.Wrap(err, "refusing to lead")
		}
		switch {
		case last != nil && err.Error() == last.Error():
		case errors.Is(err, errUnfit):
			s.cfg.Logger.Error("not leading", "cause", err.Error(), "hint", errors.FlattenHints(err))
		default:
			s.cfg.Logger.Warn("not leading; standing for election again", "cause", err.Error(), "hint", errors.FlattenHints(err))
		}
		last = err
		s.markTried()
		sleep(ctx, campaignPause)
		if errors.Is(last, errUnfit) && s.unfit() == nil {
			s.cfg.Logger.Info("the certificate is valid; standing for election again")
			last = nil
		}
	}
}

// lead waits to be elected, and returns why the term ended.
func (s *Seat) lead(ctx context.Context) error {
	if err := s.unfit(); err != nil {
		return err
	}
	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, stepDown := context.WithCancelCause(ctx)
	defer stepDown(nil)
	watchers.Go(func() { stepDown(s.awaitUnfit(ctx)) })

	if err := s.cfg.Upgrader.MayLead(ctx, s.store); err != nil {
		return err
	}
	leadership, err := s.store.Campaign(ctx, s.cfg.Advertise)
	if err != nil {
		return err
	}
	defer leadership.Resign()
	loading, endLoading := context.WithCancel(ctx)
	defer endLoading()
	s.loading.Store(&loading)
	// Another leader may have migrated the store while this daemon waited, or an older daemon have come.
	if err := s.cfg.Upgrader.MayLead(ctx, s.store); err != nil {
		return err
	}
	loaded, err := s.cfg.Upgrader.Apply(ctx, leadership)
	if err != nil {
		return err
	}
	if r := loaded.Report; len(r.Steps) > 0 {
		s.cfg.Logger.Info("upgraded the store", "from", r.FromFormat, "to", r.ToFormat, "backup", r.BackupFile)
	}
	defer s.term.Store(nil)
	t := newTerm(ctx, leadership, s.cfg.Logger, s.cfg.Meter)
	return t.run(loaded.Catalog, s.cfg.Coordinator, func() {
		s.term.Store(t)
		endLoading()
		s.markTried()
		watchers.Go(func() { stepDown(s.awaitIsolation(ctx)) })
	})
}

// Tried is closed once the seat has led, or has failed to for a reason that may pass.
func (s *Seat) Tried() <-chan struct{} { return s.tried }

// Address returns the address that this daemon advertises.
func (s *Seat) Address() string { return s.cfg.Advertise }

// Health returns what is known of the store.
func (s *Seat) Health() store.Health { return s.store.Health() }

// Ready returns why this daemon could not lead, or nil.
func (s *Seat) Ready() error { return cmp.Or(s.unfit(), s.store.Health().Err) }

// NotLeading is the refusal of a daemon that has no term.
type NotLeading struct {
	// Leader is the address of another daemon that leads, if one is known.
	Leader string
	// Cause is this daemon's trouble with the store or its certificate, if it has any.
	Cause error
}

func (e *NotLeading) Error() string {
	switch {
	case e.Cause != nil && e.Leader != "":
		return e.Leader + " led when last seen, but " + e.Cause.Error()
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
	refusal := &NotLeading{Cause: s.Ready()}
	if leader, known := s.store.Leader(); known && leader != s.cfg.Advertise {
		refusal.Leader = leader
	}
	return nil, refusal
}

// AwaitTerm is Term for a worker. It waits while this daemon has been elected and is loading the store: workers
// that were turned away would dial again and again, and slow that down.
func (s *Seat) AwaitTerm(ctx context.Context) (*Term, error) {
	if loading := s.loading.Load(); loading != nil {
		select {
		case <-(*loading).Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	term, err := s.Term()
	if err != nil {
		select {
		case s.asked <- struct{}{}:
		default:
		}
	}
	return term, err
}
