package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/twmb/franz-go/pkg/kerr"
	"golang.org/x/sync/errgroup"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/workerslot"
)

const (
	// defaultMessageBytes is just under what a broker takes by default.
	defaultMessageBytes, minMessageBytes, maxMessageBytes = 1_000_000, 1024, 64 << 20
	// maxBuffered bounds what a producer holds for the network.
	maxBuffered = 8 << 20
	// maxPublishing is how many batches a worker writes at a time.
	maxPublishing = 16
	// firstWait is how long a batch that another worker is writing is left to it at first.
	firstWait = time.Second
)

// Sink returns the operator kafka_sink, for engine.Config.Operators.
func Sink() engine.Operator {
	return engine.Configured(func(text json.RawMessage) (engine.Operator, error) {
		config, err := parseSinkConfig(text)
		return engine.TwoPhase(config.open), err
	})
}

type sinkConfig struct {
	connection
	// OmitKeys writes messages that have only a value.
	OmitKeys        flag      `json:"omit_keys"`
	MaxMessageBytes byteCount `json:"max_message_bytes"`

	// patience is how long a batch is tried again after errors that may pass.
	patience time.Duration
}

func parseSinkConfig(text []byte) (sinkConfig, error) {
	c := sinkConfig{MaxMessageBytes: defaultMessageBytes, patience: defaultPatience}
	if err := decodeStrictly(text, &c); err != nil {
		return c, errors.Wrap(err, "config takes brokers, max_message_bytes, omit_keys, sasl, tls and topic")
	}
	err := c.check()
	return c, err
}

type byteCount int32

// UnmarshalJSON takes a number, quoted or not.
func (b *byteCount) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 32)
	if err != nil || n < minMessageBytes || n > maxMessageBytes {
		return errors.Newf("max_message_bytes must be from %d to %d", minMessageBytes, maxMessageBytes)
	}
	*b = byteCount(n)
	return nil
}

// A sink writes ahead: an epoch's records are in its receipts, and reach Kafka only once it has committed.
// A transaction that stayed open from the barrier would be aborted by its timeout if the job were down for
// long, and its records would be lost.
type sink struct {
	sinkConfig
	// name sets the fragment's producers apart from all others.
	name      string
	hungry    func()
	producers map[workerslot.ActorID]*producer
}

func (c sinkConfig) open(ctx context.Context, host *compute.Host, fragment compute.FragmentID) (engine.Sink, error) {
	if err := c.checkTopic(ctx); err != nil {
		return nil, errors.Wrapf(err, "topic %s", c.Topic)
	}
	return c.newSink(fmt.Sprintf("metad-%s-%d", host.Cluster, fragment), host.Hungry), nil
}

// checkTopic finds a wrong topic or password before there is a record to write. A broker that is away
// is no reason to fail yet.
func (c sinkConfig) checkTopic(ctx context.Context) error {
	client, err := c.connect()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, locateWait)
	defer cancel()
	if _, err := describeTopic(ctx, client, c.Topic); errors.Is(err, kerr.UnknownTopicOrPartition) || err != nil && !mayPass(err) {
		return err
	}
	return nil
}

func (c sinkConfig) newSink(name string, hungry func()) *sink {
	return &sink{sinkConfig: c, name: name, hungry: hungry, producers: map[workerslot.ActorID]*producer{}}
}

func (s *sink) Begin(_ context.Context, actor workerslot.ActorID, _ compute.Epoch) (engine.Transaction, error) {
	return newDraft(s, actor), nil
}

func (s *sink) Commit(ctx context.Context, commit compute.Commit, receipts [][]byte) error {
	if commit.Change != nil {
		defer s.Close() // Some of the actors may be another worker's from now on.
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxPublishing)
	for _, r := range receipts {
		actor, err := receipt(r).actor()
		if err != nil {
			return errors.CombineErrors(err, group.Wait())
		}
		if s.producers[actor] == nil {
			s.producers[actor] = &producer{config: s.sinkConfig, id: fmt.Sprintf("%s-%d", s.name, actor)}
		}
		p := s.producers[actor]
		group.Go(func() error { return s.publish(ctx, p, commit, r) })
	}
	return errors.Wrapf(group.Wait(), "write epoch %d to topic %s", commit.Epoch, s.Topic)
}

// publish tries until the batch is in Kafka, or until an error that will not pass or has lasted too long.
func (s *sink) publish(ctx context.Context, p *producer, commit compute.Commit, r receipt) error {
	for began, wait := time.Now(), firstWait; ; {
		err := p.publish(ctx, commit.Epoch, r.records(), wait)
		switch {
		case err == nil && p.marked > commit.Epoch && !commit.Start:
			// Only a run's first batch can be an old one. Any other would be dropped here in silence.
			return errors.Newf("group %s says that the later epoch %d has been written, so this worker has been replaced, "+
				"or a copy of this cluster writes there too", p.id, p.marked)
		case err == nil:
			return nil
		case errors.Is(err, kerr.MessageTooLarge):
			return errors.Wrap(err, "the topic's max.message.bytes must be at least the sink's max_message_bytes, and that at least the largest record")
		case errors.IsAny(err, kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.InvalidProducerIDMapping, kerr.TransactionAbortable):
			// Another worker has taken the batch over, or the broker has timed the transaction out or forgotten the
			// producer. Waiting longer each time keeps two workers from aborting each other's work for ever.
			wait *= 2
		case !mayPass(err):
			return err
		}
		lasted := time.Since(began)
		if lasted > s.patience {
			return errors.Wrapf(err, "no try has succeeded for %s", s.patience)
		}
		if err := sleep(ctx, min(minBackoff+lasted, maxBackoff)); err != nil {
			return err
		}
	}
}

func (s *sink) Close() {
	for _, p := range s.producers {
		p.close()
	}
	clear(s.producers)
}
