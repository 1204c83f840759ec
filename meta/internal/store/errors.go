package store

import (
	"github.com/cockroachdb/errors"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metad/metad/internal/dial"
)

var (
	// ErrNoSpace means that etcd takes no writes because its quota is full.
	ErrNoSpace = errors.New("etcd's storage quota is full")
	// ErrNoQuorum means that etcd does not answer. A client cannot tell a cluster that has lost
	// its quorum from one that it cannot reach.
	ErrNoQuorum = errors.New("etcd is unreachable or has no quorum")
	// ErrNotLeader means that the leadership was resigned, or that etcd has taken it away.
	ErrNotLeader = errors.New("this daemon no longer leads")
	// ErrInUse means that another process has the embedded store's directory open, or that a daemon
	// attends a store that was to be seized.
	ErrInUse = errors.New("in use by another metad")

	errClosed   = errors.New("the store is closed")
	errResigned = errors.Wrap(ErrNotLeader, "resigned")
	errDeposed  = errors.Wrap(ErrNotLeader, "the election key is gone")

	errFull = errors.WithHint(ErrNoSpace,
		"Compact and defragment etcd, or raise its quota; then run 'etcdctl alarm disarm'.")
	errFullOfLiveData = errors.WithHint(ErrNoSpace,
		"metad is reclaiming space by itself. If this lasts, the records do not fit: raise the quota.")
)

// etcd passes some errors on in the words of its auth package, and with no code: the first before 3.4.19 and
// 3.5.2, the second from maintenance calls in older versions.
const (
	oldStaleToken       = "auth: revision in header is old"
	oldPermissionDenied = "auth: permission denied"
)

func noQuorum(cause error) error {
	return errors.WithHint(errors.Errorf("%w: %v", ErrNoQuorum, cause),
		"Check etcd's addresses and TLS settings, and that most of its members are running.")
}

// plain strips gRPC's wrapping from an error.
func plain(err error) error { return errors.New(dial.Cause(status.Convert(err).Message())) }

func (s *Store) noSpace() error {
	if s.maintains {
		return errFullOfLiveData
	}
	return errFull
}

// nameForRoot is name, for a call that etcd may keep for root. The hint is for when it does.
func (s *Store) nameForRoot(err error, hint string) error {
	if errors.Is(rpctypes.Error(err), rpctypes.ErrPermissionDenied) || status.Convert(err).Message() == oldPermissionDenied {
		return errors.WithHint(errors.Wrap(plain(err), "etcd refused"), hint)
	}
	return s.name(err)
}

// name turns the error of a call to etcd into ErrNoSpace or ErrNoQuorum, unless it is a refusal
// that time will not cure. Neither name says that a write was not applied.
func (s *Store) name(err error) error {
	code := status.Code(err)
	if etcdErr := (rpctypes.EtcdError{}); errors.As(err, &etcdErr) {
		code = etcdErr.Code() // status.Code is Unknown for these
	}
	switch code {
	case codes.InvalidArgument, codes.NotFound, codes.OutOfRange, codes.FailedPrecondition,
		codes.PermissionDenied, codes.Unauthenticated, codes.Unimplemented, codes.DataLoss:
		if code == codes.PermissionDenied || errors.IsAny(err, rpctypes.ErrAuthFailed, rpctypes.ErrUserEmpty) {
			err = errors.WithHint(err, "Check --etcd-user and its password, and that it may read and write all keys under --prefix.")
		}
		return errors.Wrap(err, "etcd refused")
	default:
		if errors.Is(err, rpctypes.ErrNoSpace) {
			return s.noSpace()
		}
		return noQuorum(plain(err))
	}
}
