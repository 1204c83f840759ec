package compute

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/singleflight"

	"github.com/metad/metad/compute/protocol"
)

// Storage is where the workers of a cluster keep their state. A file's name is a path with slashes.
// The library writes only storage-id-ID, which stays, and CLUSTER/write-check-WORKER, which does not.
type Storage interface {
	// WriteFile makes or replaces a file, and its folder if need be.
	WriteFile(ctx context.Context, name string, data []byte) error
	// List returns the names of the files that begin with a prefix, and have no slash after it.
	List(ctx context.Context, prefix string) ([]string, error)
	// Remove deletes files.
	Remove(ctx context.Context, names ...string) error
}

// RetryingStorage is a Storage that tries failed requests again. A barrier or a load of state that is slow
// meanwhile is shown with the failure as its reason.
type RetryingStorage interface {
	Storage

	// Failing returns the error of a request that is being tried again now, or nil if there is none.
	Failing() error
}

const (
	// markerPrefix and a random id name the file by which a storage is recognised. Workers that find a
	// storage empty at the same moment each write one, so a storage may have several ids.
	markerPrefix = "storage-id-"
	markerText   = "metad's workers know by this file's name that they share their storage.\n"

	storageTimeout = 10 * time.Second
	// writableFor is how long one write check stands for, so that a burst of changes shares it.
	writableFor = time.Second
)

// storageCheck tells whether this worker's storage can serve a job. It is safe for concurrent use.
type storageCheck struct {
	storage Storage // Nil if the engine gave none.
	id      string  // Empty if it could not be had.

	calls     singleflight.Group
	lastWrite atomic.Pointer[time.Time] // When the last write check passed, if nothing has failed since.
}

// newStorageCheck learns the storage's id. A worker with broken storage still joins, so that
// metad can show what is wrong with it.
func newStorageCheck(ctx context.Context, storage Storage, log *slog.Logger) *storageCheck {
	s := &storageCheck{storage: storage}
	if storage == nil {
		return s
	}
	var err error
	if s.id, err = withinTimeout(ctx, &s.calls, "identify", s.identify); err != nil && ctx.Err() == nil {
		log.Warn("cannot identify the state storage", "error", err.Error())
	}
	return s
}

func (s *storageCheck) identify(ctx context.Context) (string, error) {
	markers, err := s.storage.List(ctx, markerPrefix)
	if err != nil {
		return "", err
	}
	id := rand.Text()
	// A file that a user or a tool has made from a marker, such as a backup copy, is not one.
	markers = slices.DeleteFunc(markers, func(name string) bool { return len(name) != len(markerPrefix+id) })
	if len(markers) > 0 {
		return strings.TrimPrefix(slices.Min(markers), markerPrefix), nil
	}
	return id, s.storage.WriteFile(ctx, markerPrefix+id, []byte(markerText))
}

// check blames this worker if a job is new to it, and its storage is not the job's or cannot be
// written. A worker that has the job already proves its storage at each checkpoint, and must
// not refuse the change that takes the job away.
func (s *storageCheck) check(ctx context.Context, run *protocol.Run, change *Change) error {
	if s.storage == nil || change.Before != nil {
		return nil
	}
	err := s.checkWritable(ctx, run)
	if err == nil && change.StorageID != "" && change.StorageID != s.id {
		err = s.checkHas(ctx, change.StorageID)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	return &BlameError{Err: err}
}

func (s *storageCheck) checkWritable(ctx context.Context, run *protocol.Run) error {
	if last := s.lastWrite.Load(); last != nil && time.Since(*last) < writableFor {
		return nil
	}
	_, err := withinTimeout(ctx, &s.calls, "write", func(ctx context.Context) (struct{}, error) {
		return struct{}{}, s.tryWriting(ctx, fmt.Sprintf("%s/write-check-%d", run.Cluster, run.Worker))
	})
	return errors.Wrap(err, "its state storage cannot be written")
}

func (s *storageCheck) tryWriting(ctx context.Context, name string) error {
	if err := s.storage.WriteFile(ctx, name, []byte(name)); err != nil {
		return err
	}
	if err := s.storage.Remove(ctx, name); err != nil {
		return err
	}
	// Other workers look for the marker, so it is put back if the storage has been emptied.
	if s.id != "" {
		found, err := s.has(ctx, s.id)
		if err == nil && !found {
			err = s.storage.WriteFile(ctx, markerPrefix+s.id, []byte(markerText))
		}
		if err != nil {
			return err
		}
	}
	s.lastWrite.Store(new(time.Now()))
	return nil
}

func (s *storageCheck) checkHas(ctx context.Context, id string) error {
	found, err := withinTimeout(ctx, &s.calls, markerPrefix+id, func(ctx context.Context) (bool, error) { return s.has(ctx, id) })
	if err == nil && !found {
		return errors.Newf("its state storage is not the one that the other workers share: it lacks their file %s", markerPrefix+id)
	}
	return errors.Wrap(err, "its state storage cannot be read")
}

func (s *storageCheck) has(ctx context.Context, id string) (bool, error) {
	markers, err := s.storage.List(ctx, markerPrefix)
	return slices.Contains(markers, markerPrefix+id), err
}

// doubt follows any failure on this worker, which the storage may have caused.
func (s *storageCheck) doubt() { s.lastWrite.Store(nil) }

// withinTimeout does work, or shares the result of the same work in progress. It stops waiting at
// storageTimeout, since a call to a hung mount cannot be interrupted.
func withinTimeout[T any](ctx context.Context, calls *singleflight.Group, key string, work func(context.Context) (T, error)) (value T, err error) {
	done := calls.DoChan(key, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storageTimeout)
		defer cancel()
		return work(ctx)
	})
	select {
	case result := <-done:
		if result.Err != nil {
			return value, result.Err
		}
		return result.Val.(T), nil
	case <-time.After(storageTimeout + time.Second): // The work's own error, if it comes, says more.
		return value, errors.Newf("no answer for %s", storageTimeout)
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
