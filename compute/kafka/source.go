package kafka

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
)

type source struct {
	Brokers brokers `json:"brokers"`
	Topic   string  `json:"topic"`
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
	decoder := json.NewDecoder(bytes.NewReader(config))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return nil, errors.Wrap(err, "config takes brokers, rate, skip_lost and topic")
	}
	if s.Topic == "" || len(s.Brokers) == 0 || slices.Contains(s.Brokers, "") {
		return nil, errors.New("config fields brokers and topic are required")
	}
	return s, errors.Wrap(kgo.ValidateOpts(kgo.SeedBrokers(s.Brokers...)), "config field brokers")
}

type brokers []string

// UnmarshalJSON takes a list, or one string with commas.
func (b *brokers) UnmarshalJSON(data []byte) error {
	var list string
	if json.Unmarshal(data, &list) != nil {
		return json.Unmarshal(data, (*[]string)(b))
	}
	*b = strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	return nil
}

type flag bool

// UnmarshalJSON takes true or false, quoted or not, as the engine's own operators do.
func (f *flag) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	set, err := strconv.ParseBool(strings.Trim(string(data), `"`))
	if err != nil {
		return errors.New("skip_lost must be true or false")
	}
	*f = flag(set)
	return nil
}

// connect returns a client that leaves most retrying to its caller, who thus sees the errors.
func (s source) connect() (*kgo.Client, error) {
	return kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.RequestRetries(len(s.Brokers)), kgo.DisableClientMetrics())
}

// CheckUpdate implements engine.UpdatableSource. It goes by a split and not by the old config, so that
// a job that was once given another topic can be updated back.
func (s source) CheckUpdate(_ engine.Source, was compute.Redefinition) error {
	if was.Sample != nil && string(was.Sample.Data) != s.Topic {
		return errors.New("its offsets are in the topic that it has been reading, so it cannot be given another topic")
	}
	return nil
}
