package catalog

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A pile is records in key order, each of which must be taken exactly once.
type pile struct {
	records []Record
	taken   []bool
}

func newPile(records []Record) (*pile, error) {
	if !slices.IsSortedFunc(records, compareKeys) {
		records = slices.SortedFunc(slices.Values(records), compareKeys)
	}
	for i := 1; i < len(records); i++ {
		if records[i].Key == records[i-1].Key {
			return nil, damaged(records[i].Key, errors.New("it is given twice"))
		}
	}
	return &pile{records: records, taken: make([]bool, len(records))}, nil
}

func (p *pile) search(key string) (int, bool) {
	return slices.BinarySearchFunc(p.records, Record{Key: key}, compareKeys)
}

func (p *pile) take(key string) ([]byte, error) {
	i, found := p.search(key)
	switch {
	case !found:
		return nil, damaged(key, errors.New("it is missing"))
	case p.taken[i]:
		return nil, damaged(key, errors.New("two fragments have its id"))
	}
	p.taken[i] = true
	return p.records[i].Value, nil
}

// read takes one record, and unmarshals it into m.
func (p *pile) read(key string, m proto.Message) error {
	value, err := p.take(key)
	if err != nil {
		return err
	}
	return damaged(key, unmarshal(value, m))
}

// each takes the records whose keys start with prefix. It unmarshals each into m and calls use,
// which returns the key that such a value belongs under.
func (p *pile) each(prefix string, m proto.Message, use func() (string, error)) error {
	for i, _ := p.search(prefix); i < len(p.records) && strings.HasPrefix(p.records[i].Key, prefix); i++ {
		r := p.records[i]
		p.taken[i] = true
		if err := unmarshal(r.Value, m); err != nil {
			return damaged(r.Key, err)
		}
		if key, err := use(); err != nil {
			return damaged(r.Key, err)
		} else if key != r.Key {
			return damaged(r.Key, errors.Newf("its value belongs under %q", key))
		}
	}
	return nil
}

func (p *pile) checkAllTaken() error {
	if i := slices.Index(p.taken, false); i >= 0 {
		return damaged(p.records[i].Key, errors.New("it is of no known kind, or part of a job, fragment or source that is not there"))
	}
	return nil
}

func unmarshal(value []byte, m proto.Message) error {
	if err := proto.Unmarshal(value, m); err != nil {
		return errors.Wrap(err, "it does not decode")
	}
	if hasUnknownFields(m.ProtoReflect()) {
		return errors.New("it does not decode: it has an unknown field")
	}
	return nil
}

func hasUnknownFields(m protoreflect.Message) bool {
	unknown := len(m.GetUnknown()) > 0
	fields := m.Descriptor().Fields()
	for i := 0; i < fields.Len() && !unknown; i++ {
		switch field := fields.Get(i); {
		case field.Message() == nil || field.IsMap() || !m.Has(field):
		case field.IsList():
			for list, k := m.Get(field).List(), 0; k < list.Len() && !unknown; k++ {
				unknown = hasUnknownFields(list.Get(k).Message())
			}
		default:
			unknown = hasUnknownFields(m.Get(field).Message())
		}
	}
	return unknown
}

// damaged names the record that cause is about, or returns nil if cause is. It keeps only the
// cause's text, so that damage never passes for the refusal of a request.
func damaged(key string, cause error) error {
	if cause == nil {
		return nil
	}
	return errors.WithHint(errors.Newf("stored record %.400q: %s", key, cause.Error()),
		"metad skips no record: repair this one, or restore a backup into an empty store with: metad restore")
}
