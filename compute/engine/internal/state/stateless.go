package state

import (
	"fmt"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
)

// A mark is an empty file that tells no state from lost state.
type mark struct {
	kind  markKind
	epoch compute.Epoch
}

type markKind string

const (
	statelessAfter markKind = "stateless"
	emptyAt        markKind = "empty"
)

// MarkStateless records that the fragment's operator saves nothing after an epoch. An update may
// bring one that does, at any time.
func (s Store) MarkStateless(since compute.Epoch) error {
	l, err := s.list()
	if err != nil || l.statelessBefore(since+1) {
		return err
	}
	return s.mark(mark{statelessAfter, since})
}

// savedNothing reports whether an epoch has no file, and a mark explains why.
func (l listing) savedNothing(epoch compute.Epoch) bool {
	return len(l.having(epoch)) == 0 && (l.statelessBefore(epoch) || slices.Contains(l.marks, mark{emptyAt, epoch}))
}

func (l listing) statelessBefore(epoch compute.Epoch) bool {
	return slices.ContainsFunc(l.marks, func(m mark) bool { return m.kind == statelessAfter && m.epoch < epoch })
}

// narrowMarks is for a fragment that has had state since an epoch. It leaves marks for the epochs to keep alone,
// so that none can excuse the loss of that state.
func (s Store) narrowMarks(l listing, since compute.Epoch, keep []compute.Epoch) error {
	for _, epoch := range keep {
		if epoch <= since && len(l.having(epoch)) == 0 && l.statelessBefore(epoch) {
			if err := s.mark(mark{emptyAt, epoch}); err != nil {
				return err
			}
		}
	}
	var needless []string
	for _, m := range l.marks {
		if m.epoch <= since && (m.kind == statelessAfter || !slices.Contains(keep, m.epoch)) {
			needless = append(needless, s.markPath(m))
		}
	}
	return s.Shared.Remove(s.Run, needless...)
}

func (s Store) markPath(m mark) string { return s.dir() + fmt.Sprintf("%s-%d", m.kind, m.epoch) }

func (s Store) mark(m mark) error {
	return errors.Wrap(s.Shared.WriteFile(s.Run, s.markPath(m), nil), "note that it has no state")
}
