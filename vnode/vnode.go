package vnode

import (
	"fmt"

	"github.com/cockroachdb/errors"
)

// ID is one vnode, from 0 to the vnode count minus one.
type ID uint32

const (
	// DefaultCount is the vnode count of a job that sets none.
	DefaultCount = 256
	// MaxCount is the largest vnode count. The smallest is 1.
	MaxCount = 32768
)

// Of returns the vnode of key among count vnodes, in a job with the default [Hash].
// The count must be from 1 to [MaxCount].
func Of(key []byte, count int) ID {
	return ID(checksum(key) % uint32(count))
}

// OfString is [Of] for a string. It does not allocate.
func OfString(key string, count int) ID { return CRC32.OfString(key, count) }

// Range is the vnodes from First to Last, both included.
type Range struct{ First, Last ID }

func (r Range) len() int { return int(r.Last-r.First) + 1 }

// text is not String, which Run would inherit and so print without its owner.
func (r Range) text() string {
	if r.First == r.Last {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

func (r Range) check(count int) error {
	if r.First > r.Last {
		return errors.Newf("vnode range %s ends before it starts", r.text())
	}
	if r.Last >= ID(count) {
		return errors.Newf("vnode %d is out of range for %d vnodes", r.Last, count)
	}
	return nil
}

func checkCount(count int) error {
	if count < 1 || count > MaxCount {
		return errors.Newf("vnode count %d is not from 1 to %d", count, MaxCount)
	}
	return nil
}
