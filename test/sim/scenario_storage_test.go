package sim

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// joinWith starts a worker for each NAME=STORAGE, in order. Its zone is the first letter of its name.
func (s scene) joinWith(workers string) {
	for worker := range strings.FieldsSeq(workers) {
		name, storage, _ := strings.Cut(worker, "=")
		s.join(protocol.Config{Name: name, Parallelism: 2, StorageID: storage, Labels: map[string]string{"zone": name[:1]}})
	}
}

func TestANewJobUsesTheStorageThatMostWorkersShare(t *testing.T) {
	for _, c := range []struct{ what, workers, refuser string }{
		{"the newest is alone", "a1=x a2=x a3=y", "a3"},
		{"the oldest is alone", "a1=y a2=x a3=x", "a1"},
		{"a tie goes to the older", "a2=x a1=y", "a1"},
		{"workers that name none have no vote", "a1= a2= a3= a4=x a5=y", "a5"},
		{"nor have those that its placement rules out", "b1=y b2=y b3=y a1=x a2=x", ""},
	} {
		t.Run(c.what, func(t *testing.T) {
			s := newScene(t)
			s.joinWith(c.workers)
			var refusers []string
			s.watch(func(to *process, item *metadv1.Item) {
				if id := item.GetPrepare().GetStorageId(); id != "" && to.spec.StorageID != "" && id != to.spec.StorageID {
					refusers = append(refusers, to.name)
				}
			})
			spec := chain("j", "", 2)
			spec.Placement = map[string]string{"zone": "a"}
			s.await(s.ask(&metadv1.CreateJobRequest{Spec: spec}))
			require.Equal(t, c.refuser, strings.Join(refusers, " "))
			if c.refuser != "" {
				require.Positive(t, s.reached["wrong storage refused"])
			}
		})
	}
}

func TestARunningJobKeepsItsStorageAgainstAMajority(t *testing.T) {
	s := newScene(t)
	s.joinWith("a1=x")
	s.create(chain("j", "2", 2))
	s.joinWith("a2=y a3=y a4=x")
	require.ErrorContains(t, s.await(s.ask(plan("j/f0:[a2:+1]"))).err, "worker a2 cannot run job j")
	s.must(plan("j/f0:[a4:+1]"))
	require.Zero(t, s.job("j").Restarts)
}

func TestAJoinerIsToldWhatToLookForIfAHostNamesNoStorage(t *testing.T) {
	s := newScene(t)
	s.joinWith("a1= a2=y")
	s.create(chain("j", "4", 2))
	s.joinWith("a3=x")
	s.run(2 * interval)
	var prepare *metadv1.Prepare
	s.watch(func(to *process, item *metadv1.Item) {
		if to.name == "a3" && item.GetPrepare() != nil {
			prepare = item.GetPrepare()
			require.EqualValues(t, s.job("j").Committed, prepare.GetRunningEpoch())
		}
	})
	s.must(plan("j/f0:[a3:+1]"))
	require.NotNil(t, prepare)
	require.Empty(t, prepare.GetStorageId())
}
