package storage

import (
	"slices"
	"sync"
)

// failures holds the last error of each operation that is being tried again, oldest first.
type failures struct {
	mu  sync.Mutex
	all []*failure
}

// failure is one operation's entry. It is listed from its first error on.
type failure struct{ err error }

func (fs *failures) note(f *failure, err error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.err == nil {
		fs.all = append(fs.all, f)
	}
	f.err = err
}

// end follows an operation, however that has ended.
func (fs *failures) end(f *failure) {
	if f.err == nil { // Only the operation's own goroutine sets it.
		return
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.all = slices.DeleteFunc(fs.all, func(other *failure) bool { return other == f })
}

// Failing returns the last error of the operation that has been failing longest, or nil if none is.
func (s *Storage) Failing() error {
	s.failures.mu.Lock()
	defer s.failures.mu.Unlock()
	if len(s.failures.all) == 0 {
		return nil
	}
	return s.failures.all[0].err
}
