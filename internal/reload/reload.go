// Package reload keeps certificates, authorities and tokens current with their files.
//
// A [Set] reads files again when they change, and when it is told to. A file that is bad leaves the old value
// in use, and is logged. Connections take the current value when they are made, and keep it.
package reload

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/errors"
)

// pollInterval is how often files are looked at. Unlike notifications, looking works on any file system, and
// through the swapped links of a Kubernetes volume.
const pollInterval = 500 * time.Millisecond

// A Set is the files of one process. Its methods are safe for concurrent use.
type Set struct {
	log    *slog.Logger
	mu     sync.Mutex
	groups []*group
}

// A group is files that make one value, such as a certificate and its key.
type group struct {
	name  string
	paths []string
	read  func() error
	// tried is how the files were when they were last read, and seen how they were at the last poll.
	tried, seen versions
}

// NewSet returns an empty set.
func NewSet(log *slog.Logger) *Set { return &Set{log: log} }

// Add calls read, which reads the files at paths, and returns a function that gives the latest good result.
// Empty paths are ignored, and with a nil set the files are read once. The log has the name, and no path,
// since that may be a secret that was given by mistake.
func Add[T any](s *Set, name string, read func() (T, error), paths ...string) (current func() T, err error) {
	var latest atomic.Pointer[T]
	g := &group{name: name, paths: slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "" })}
	g.read = func() error {
		value, err := read()
		if err == nil {
			latest.Store(&value)
		}
		return err
	}
	g.tried = stat(g.paths)
	if err := g.read(); err != nil {
		return nil, err
	}
	if s != nil && len(g.paths) > 0 && g.tried.regular() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.groups = append(s.groups, g)
	}
	return func() T { return *latest.Load() }, nil
}

// Reload reads every file again, changed or not.
func (s *Set) Reload() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.groups {
		s.reload(g, stat(g.paths))
	}
}

// Watch reloads the files that change, until ctx ends.
func (s *Set) Watch(ctx context.Context) {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			s.poll()
		case <-ctx.Done():
			return
		}
	}
}

// poll waits until changed files have stayed the same for one interval, since one may be half written, or a
// certificate be there ahead of its key.
func (s *Set) poll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.groups {
		now := stat(g.paths)
		if !now.equal(g.tried) && now.equal(g.seen) {
			s.reload(g, now)
		}
		g.seen = now
	}
}

func (s *Set) reload(g *group, now versions) {
	g.tried = now
	if err := g.read(); err != nil {
		s.log.Error("could not reload; what was read before stays in use", "files", g.name, "error", err.Error(), "hint", errors.FlattenHints(err))
	} else {
		s.log.Info("reloaded", "files", g.name)
	}
}

// versions tell whether files have changed. A file that cannot be found has nil.
type versions []os.FileInfo

func stat(paths []string) versions {
	found := make(versions, len(paths))
	for i, path := range paths {
		found[i], _ = os.Stat(path) // reading it will say why
	}
	return found
}

// regular is false if a file is a pipe or the like, which can be read only once.
func (v versions) regular() bool {
	return !slices.ContainsFunc(v, func(info os.FileInfo) bool { return info != nil && !info.Mode().IsRegular() })
}

func (v versions) equal(other versions) bool {
	return slices.EqualFunc(v, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size() && a.Mode() == b.Mode()
	})
}
