package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/storage"
	"google.golang.org/grpc"
)

const defaultLeaseTTL = 5 * time.Second

// Config says where the records are kept.
type Config struct {
	// DataDir is the embedded etcd's directory. It is not used if there are Endpoints.
	DataDir string
	// Endpoints are the client URLs of an external etcd. Name every member, so that each is
	// measured and defragmented.
	Endpoints []string
	// Prefix sets this cluster's keys apart from all others. The default is /metad.
	Prefix string
	// LeaseTTL is how long a silent leader keeps its seat on an external etcd: 5 seconds by default.
	// It is rounded up to whole seconds and to etcd's minimum, which is usually 2.
	LeaseTTL time.Duration
	// Compact lets metad compact and defragment an external etcd, and disarm its quota alarm. That
	// discards the history of all its keys, not just metad's. An embedded etcd is always kept so.
	Compact bool
	// QuotaBytes is the embedded etcd's quota, or the one to assume of an external etcd that does
	// not tell its own. Zero means etcd's default, 2 GiB.
	QuotaBytes int64
	// TLS, Username and Password are for an external etcd. TLS gives the settings for each connection.
	TLS                func() *tls.Config
	Username, Password string
	// Logger may be nil, for no logs.
	Logger *slog.Logger
}

// A Store is one daemon's access to etcd. Its methods are safe for concurrent use.
type Store struct {
	etcd         *backend
	login        *login // nil without a password
	keys         keyspace
	log          *slog.Logger
	timing       timing
	leaseTTL     time.Duration
	assumedQuota int64
	embedded     bool
	maintains    bool // whether metad may compact, defragment and disarm

	ctx    context.Context // lasts until Close
	cancel context.CancelCauseFunc
	loops  sync.WaitGroup
	calls  sync.RWMutex // read-locked during each call to etcd
	closed bool         // guarded by calls

	campaigning sync.Mutex
	latest      atomic.Pointer[Leadership] // this daemon's last bid to lead, won or not
	seat        atomic.Pointer[seat]

	usage  atomic.Pointer[usage]
	upkeep upkeep

	readTrouble, writeTrouble                                    trouble // these are Health's Err
	sizeTrouble                                                  trouble // one of its Warnings
	memberTrouble, watchTrouble, attendTrouble, volunteerTrouble trouble // only logged
}

// A backend is an etcd, embedded or external.
type backend struct {
	client  *clientv3.Client // takes the members in turn
	members []member
	strikes atomic.Int64 // how often the preferred member has failed; picks the next
	close   func() error
}

// member returns the one to call after so many strikes.
func (b *backend) member(strikes int64) member { return b.members[strikes%int64(len(b.members))] }

// A member is one server of an etcd.
type member struct {
	kv         clientv3.KV
	lease      clientv3.Lease
	auth       etcdserverpb.AuthClient
	status     func(context.Context) (*clientv3.StatusResponse, error)
	defragment func(context.Context) error
}

// Open starts the embedded etcd, or connects to the external one. It fails within seconds if that
// does not answer. ctx bounds the opening, not the store.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	return open(ctx, cfg, timingFor(cfg.LeaseTTL))
}

func open(ctx context.Context, cfg Config, t timing, dial ...grpc.DialOption) (*Store, error) {
	s, err := newStore(cfg, t)
	if err != nil {
		return nil, err
	}
	if len(cfg.Endpoints) == 0 {
		err = s.openEmbedded(ctx, cfg.DataDir)
	} else {
		err = s.openExternal(ctx, cfg, dial)
	}
	if err != nil {
		return nil, errors.CombineErrors(err, s.Close())
	}
	s.measure(ctx)
	s.loops.Go(s.followSeat)
	s.loops.Go(s.maintain)
	return s, nil
}

func newStore(cfg Config, t timing) (*Store, error) {
	keys, err := newKeyspace(cfg.Prefix)
	switch {
	case err != nil:
		return nil, err
	case cfg.DataDir == "" && len(cfg.Endpoints) == 0:
		return nil, errors.New("the store needs a data directory or etcd endpoints")
	case cfg.LeaseTTL < 0:
		return nil, errors.Newf("the lease TTL %s is negative", cfg.LeaseTTL)
	case cfg.QuotaBytes < 0:
		return nil, errors.Newf("the quota of %d bytes is negative", cfg.QuotaBytes)
	}
	s := &Store{
		keys:         keys,
		log:          cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		timing:       t,
		leaseTTL:     cmp.Or(cfg.LeaseTTL, defaultLeaseTTL),
		assumedQuota: cmp.Or(cfg.QuotaBytes, storage.DefaultQuotaBytes),
		maintains:    cfg.Compact,
		upkeep:       upkeep{wake: make(chan struct{}, 1)},
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	for t, what := range map[*trouble]string{
		&s.readTrouble:          "trouble with etcd",
		&s.writeTrouble:         "trouble with etcd",
		&s.sizeTrouble:          "the store's size is unknown, so nothing will warn before it is full",
		&s.memberTrouble:        "a member of etcd does not tell its status",
		&s.watchTrouble:         "cannot watch the election, so a new leader is noticed later",
		&s.attendTrouble:        "cannot list this daemon in etcd",
		&s.volunteerTrouble:     "cannot tell the leader that workers reach this daemon",
		&s.upkeep.compacting:    "could not compact etcd",
		&s.upkeep.defragmenting: "could not defragment etcd",
		&s.upkeep.disarming:     "could not disarm etcd's alarm",
	} {
		t.log, t.what = s.log, what
	}
	s.usage.Store(&usage{quota: s.assumedQuota})
	return s, nil
}

// Close resigns if this daemon leads, interrupts the calls in flight, and lets go of etcd. It may
// be called more than once.
func (s *Store) Close() error {
	s.cancel(errClosed)
	if l := s.latest.Load(); l != nil {
		l.Resign()
	}
	s.loops.Wait()
	s.calls.Lock()
	defer s.calls.Unlock()
	if s.closed || s.etcd == nil {
		return nil
	}
	s.closed = true
	return errors.Wrap(s.etcd.close(), "closing the store")
}
