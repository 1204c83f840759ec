package legacy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/internal/limits"
	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
	"github.com/metad/metad/workerslot"
)

// addSplits makes a fragment whose actors have splits a source, with the connector as its operator.
func (im *importer) addSplits(s *stage, job *format0.Job) error {
	var splits []catalog.Split
	for _, a := range s.old.Actors {
		for _, old := range job.Splits[a.Id].GetSplits() {
			split, err := convertSplit(old)
			if err != nil {
				return errors.Wrapf(err, "actor %d", a.Id)
			}
			split.Actor, s.Operator = workerslot.ActorID(a.Id), old.Connector
			splits = append(splits, split)
		}
	}
	slices.SortStableFunc(splits, func(a, b catalog.Split) int { return cmp.Compare(a.ID, b.ID) })
	for i := 1; i < len(splits); i++ {
		if a, b := splits[i-1], splits[i]; a.ID == b.ID {
			return errors.Newf("split %s has two actors: %d and %d", a.ID, a.Actor, b.Actor)
		}
	}
	if len(splits) > 0 {
		s.Source = &catalog.Source{Endless: true, Splits: splits}
	}
	return nil
}

func convertSplit(old *format0.Split) (catalog.Split, error) {
	data, tagged := bytes.CutPrefix(old.Encoded, []byte{1})
	switch name := old.Connector; {
	case name == "" || len(name) > catalog.MaxOperatorLength || strings.ContainsFunc(name, unicode.IsControl):
		return catalog.Split{}, errors.Newf("a split's connector is %.80q", name)
	case !tagged || len(data) > limits.MaxSplitData || !json.Valid(data):
		return catalog.Split{}, errors.Newf("a %s split is not JSON of up to %d KiB", name, limits.MaxSplitData>>10)
	}
	// What identifies a split is the connector's business, and only Kafka's is known here.
	sum := sha256.Sum256(data)
	id := fmt.Sprintf("%x", sum[:8])
	if old.Connector == "kafka" {
		var kafka struct{ Partition *int }
		if json.Unmarshal(data, &kafka) != nil || kafka.Partition == nil {
			return catalog.Split{}, errors.New("a kafka split has no partition")
		}
		id = strconv.Itoa(*kafka.Partition)
	}
	return catalog.Split{ID: catalog.SplitID(id), Data: string(data), Endless: true}, nil
}

func (im *importer) checkSplitOwners(j *catalog.Job, old *format0.Job) error {
	for _, actor := range slices.Sorted(maps.Keys(old.Splits)) {
		if home := im.homes[actor]; len(old.Splits[actor].GetSplits()) > 0 && (home == nil || home.job != j) {
			return errors.Newf("it has splits for actor %d, which is not one of its own", actor)
		}
	}
	return nil
}
