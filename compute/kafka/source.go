package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
)

const listTimeout = 10 * time.Second

type source struct {
	Brokers brokers `json:"brokers"`
	Topic   string  `json:"topic"`
}

// New is an engine.NewSource.
func New(config []byte) (engine.Source, error) {
	var s source
	decoder := json.NewDecoder(bytes.NewReader(config))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return nil, errors.Wrap(err, "config takes brokers, rate and topic")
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

// List has the number of partitions listed so far for a cursor, since a topic only gains them.
func (s source) List(ctx context.Context, cursor []byte, limit int) (compute.Listing, error) {
	next, err := strconv.Atoi(cmp.Or(string(cursor), "0"))
	if err != nil {
		return compute.Listing{}, errors.Newf("the cursor %q is not a Kafka source's", cursor)
	}
	partitions, err := s.partitions(ctx)
	if err != nil {
		return compute.Listing{}, errors.Wrapf(err, "list the partitions of topic %s", s.Topic)
	}
	var splits []compute.Split
	for ; next < partitions && len(splits) < limit; next++ {
		splits = append(splits, compute.Split{ID: strconv.Itoa(next), Data: []byte(s.Topic), Endless: true})
	}
	return compute.Listing{Splits: splits, Cursor: []byte(strconv.Itoa(next)), More: true, Endless: true}, nil
}

func (s source) partitions(ctx context.Context) (int, error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers...), kgo.RequestRetries(1))
	if err != nil {
		return 0, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &s.Topic}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 {
		return 0, errors.Newf("the broker described %d topics, not 1", len(response.Topics))
	}
	return len(response.Topics[0].Partitions), kerr.ErrorForCode(response.Topics[0].ErrorCode)
}
