package kafka

import (
	"encoding/base64"
	"fmt"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute/engine"
)

// A topicID tells a topic from an earlier one of the same name. It is written as Kafka's tools
// write it, and is empty if it is unknown, as it is with brokers before Kafka 2.8.
type topicID string

func topicIDOf(id [16]byte) topicID {
	if id == [16]byte{} {
		return ""
	}
	return topicID(base64.RawURLEncoding.EncodeToString(id[:]))
}

// A leaderEpoch counts the leaders that a partition has had.
type leaderEpoch int32

const unknownEpoch leaderEpoch = -1

// A position is a place in one log.
type position struct {
	// offset is that of the next entry to read.
	offset int64
	// located is false until a broker has said which log this is. Offset 0 then stands for the earliest
	// message, whichever that is.
	located bool
	topic   topicID
	// epoch is that of the leader whose log was last seen to reach the offset.
	epoch leaderEpoch
}

const fingerprintFormat = "topic %q epoch %d"

func (p position) encode() engine.Position {
	if !p.located {
		return engine.Position{Offset: p.offset}
	}
	return engine.Position{Offset: p.offset, Fingerprint: fmt.Sprintf(fingerprintFormat, p.topic, p.epoch)}
}

func decodePosition(saved engine.Position) (position, error) {
	p := position{offset: saved.Offset, located: saved.Fingerprint != "", epoch: unknownEpoch}
	if !p.located {
		return p, nil
	}
	if _, err := fmt.Sscanf(saved.Fingerprint, fingerprintFormat, &p.topic, &p.epoch); err != nil {
		return p, errors.Newf("the saved position %q is not a Kafka partition's", saved.Fingerprint)
	}
	return p, nil
}
