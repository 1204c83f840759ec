// Package storage reads and writes the files that all workers share, in a folder or in a bucket.
//
// A name is a path with slashes. A file is durable once Write returns, but a reader may see part of
// one that is being written. A missing file is fs.ErrNotExist, and every error names its file.
// Failures that may pass are logged and tried again, for a limited time.
package storage

import (
	"context"
	"io"
	"io/fs"
	"log/slog"
	"time"

	"github.com/cockroachdb/errors"
	"golang.org/x/sync/errgroup"
)

// Parallelism is how many requests one task has in flight.
const Parallelism = 16

// backend makes a single attempt at each operation.
type backend interface {
	io.Closer
	write(ctx context.Context, name string, content io.Reader) error
	read(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error)
	list(ctx context.Context, prefix string, found func(Entry)) error
	remove(ctx context.Context, name string) error
	// mayPass reports whether an error is worth another attempt.
	mayPass(err error) bool
}

// Storage is a folder or a bucket. It is safe for concurrent use.
type Storage struct {
	backend  backend
	location string
	log      *slog.Logger
	failures failures

	// patience is how long an operation may go on failing.
	patience time.Duration
	// stall is how long a first attempt may go without moving a byte.
	stall time.Duration
}

func newStorage(b backend, location string, log *slog.Logger) *Storage {
	return &Storage{backend: b, location: location, log: log, patience: 30 * time.Second, stall: 10 * time.Second}
}

// Entry is a file or a folder in a listing.
type Entry struct {
	Name   string
	Size   int64
	Folder bool
}

// Close releases the folder or the bucket.
func (s *Storage) Close() error { return s.backend.Close() }

// Path returns a name as a user would look for it.
func (s *Storage) Path(name string) string { return s.location + "/" + name }

// Write makes a file or replaces it. Each attempt calls content anew.
func (s *Storage) Write(ctx context.Context, name string, content func() io.Reader) error {
	return s.retry(ctx, "write", name, func(a *attempt) error { return s.backend.write(a.ctx, name, a.watch(content())) })
}

// Read passes a range of a file to use, once for each attempt. A negative length is all the rest.
// An error of use's own ends the attempts.
func (s *Storage) Read(ctx context.Context, name string, offset, length int64, use func(io.Reader) error) error {
	return s.retry(ctx, "read", name, func(a *attempt) error {
		stream, err := s.backend.read(a.ctx, name, offset, length)
		if err != nil {
			return err
		}
		defer func() { _ = stream.Close() }()
		watched := a.watch(stream)
		if err = use(watched); err == nil {
			return nil
		}
		if watched.err != nil {
			return watched.err
		}
		a.final = true
		return err
	})
}

// ReadAll returns a range of a file, as Read.
func (s *Storage) ReadAll(ctx context.Context, name string, offset, length int64) (data []byte, err error) {
	err = s.Read(ctx, name, offset, length, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// List returns the entries of one folder whose names begin with prefix, in no order.
// A folder that is missing is empty.
func (s *Storage) List(ctx context.Context, prefix string) (entries []Entry, err error) {
	err = s.retry(ctx, "list", prefix, func(a *attempt) error {
		entries = nil
		return s.backend.list(a.ctx, prefix, func(e Entry) {
			a.moved()
			entries = append(entries, e)
		})
	})
	return entries, err
}

// Remove deletes files. One that is already gone is no error.
func (s *Storage) Remove(ctx context.Context, names ...string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallelism)
	for _, name := range names {
		group.Go(func() error {
			return s.retry(ctx, "delete", name, func(a *attempt) error {
				if err := s.backend.remove(a.ctx, name); !errors.Is(err, fs.ErrNotExist) {
					return err
				}
				return nil
			})
		})
	}
	return group.Wait()
}

// RemoveAll deletes a folder and all that is in it.
func (s *Storage) RemoveAll(ctx context.Context, folder string) error {
	entries, err := s.List(ctx, folder+"/")
	if err != nil {
		return err
	}
	var files []string
	for _, e := range entries {
		if !e.Folder {
			files = append(files, e.Name)
		} else if err := s.RemoveAll(ctx, e.Name); err != nil {
			return err
		}
	}
	if err := s.Remove(ctx, files...); err != nil {
		return err
	}
	return s.Remove(ctx, folder)
}
