package kafka

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
)

type source struct {
	connection
	Start start `json:"start"`
	// ReadKeys gives each record its message's key. Without it, a record's key is its value.
	ReadKeys flag `json:"read_keys"`
	// SkipLost has the source go on after messages were lost, where it would otherwise fail the job.
	SkipLost flag `json:"skip_lost"`

	// patience is how long a reader tries again after errors that may pass.
	patience time.Duration
	// ends has the offset at which each partition that is being read was last seen to end, by split id.
	ends *sync.Map
}

// New is an engine.NewSource.
func New(config []byte) (engine.Source, error) {
	s := source{patience: defaultPatience, ends: &sync.Map{}}
	if err := decodeStrictly(config, &s); err != nil {
		return nil, errors.Wrap(err, "config takes brokers, rate, read_keys, sasl, skip_lost, start, tls and topic")
	}
	err := s.check()
	return s, err
}

type flag bool

// UnmarshalJSON takes true or false, quoted or not, as the engine's own operators do.
func (f *flag) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	set, err := strconv.ParseBool(strings.Trim(string(data), `"`))
	if err != nil {
		return errors.New("a switch such as skip_lost must be true or false")
	}
	*f = flag(set)
	return nil
}

// CheckUpdate implements engine.UpdatableSource. For the topic it goes by a split and not by the old config,
// so that a job that was once given another topic can be updated back.
func (s source) CheckUpdate(old engine.Source, was compute.Redefinition) error {
	if was.Sample != nil {
		if split, _ := decodeSplitData(was.Sample.Data); split.topic != s.Topic {
			return errors.New("its offsets are in the topic that it has been reading, so it cannot be given another topic")
		}
	}
	if before, ok := old.(source); ok && before.Start != s.Start {
		return errors.New("it has begun to read, so another start would have no effect")
	}
	return nil
}
