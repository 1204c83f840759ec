package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/compute/protocol"
	"github.com/metad/metad/workerslot"
)

// reading returns a job of two fragments, and the source, as yet empty, that the first reads.
func (s scene) reading(name, parallelism string) (*source, *metadv1.JobSpec) {
	spec := chain(name, parallelism, 2)
	source, f := s.newSource("f0")
	spec.Fragments[0] = f
	return source, spec
}

// stored returns the first source of job j.
func (s scene) stored() *catalog.Source { return s.job("j").Fragments[0].Source }

// recordsRead counts the records in committed epochs, none of which the audit lets be there twice.
func (s scene) recordsRead() (records int) {
	for _, n := range s.audit.splitLedger {
		records += n
	}
	return records
}

func TestSplitsAreReadOnceThroughFaultsBetweenBatches(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	source, spec := s.reading("j", "6")
	source.follow = true
	s.create(spec)
	feed := func(splits int) {
		source.addMany(splits, 20)
		s.until("the batch is stored", time.Minute, func() bool {
			return len(s.stored().Splits)+s.stored().Finished == len(source.log)
		})
		s.run(interval)
	}
	feed(500)
	s.must(plan("j/f0:[A:-1,B:+2]"))
	s.process("C").exit()
	feed(500)
	s.leader.end()
	source.follow = false
	feed(1)
	s.settle()
	require.Equal(t, catalog.Finished, s.job("j").State)
	require.Equal(t, 1001, s.stored().Finished)
	require.Equal(t, 1001*20, s.recordsRead())
	require.Positive(t, s.reached["split resumed"])
}

func TestOnlyReadersAreSentSplitsAndAllTheEndMark(t *testing.T) {
	for _, splits := range []int{2, 0} {
		s := newScene(t, "A", "B", "C")
		source, spec := s.reading("j", "6")
		source.addMany(splits, 5)
		source.log = append(source.log, entry{}, entry{}) // so that the end comes in a batch of its own
		var fed, ended []string
		s.watch(func(to *process, item *metadv1.Item) {
			if a := item.GetAssignSplits(); a.GetEnd() {
				ended = append(ended, to.name)
			} else if a != nil {
				require.Len(t, a.GetSplits(), 1)
				fed = append(fed, to.name)
			}
		})
		s.create(spec)
		s.settle()
		require.Len(t, fed, splits)
		require.ElementsMatch(t, []string{"A", "B", "C"}, ended)
		require.Equal(t, catalog.Finished, s.job("j").State)
	}
}

func TestFollowedSourceIsPolledCalmlyAndReadsALateFile(t *testing.T) {
	s := newScene(t, "A", "B")
	source, spec := s.reading("j", "4")
	source.follow = true
	source.add(protocol.Split{ID: "m.txt"}, 5)
	s.create(spec)
	s.run(time.Minute)
	require.Equal(t, catalog.Running, s.job("j").State)
	require.InDelta(t, 65, source.listings, 5, "about once a second")

	source.add(protocol.Split{ID: "a.txt"}, 7)
	s.settle()
	require.Equal(t, 2, s.stored().Finished)
	require.Equal(t, 5+7, s.recordsRead())
}

func TestEndlessSplitsAreNotHeldToTheWindow(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	source, spec := s.reading("j", "6")
	source.addMany(5000, endless)
	s.create(spec)
	s.settle()
	require.Len(t, s.audit.splitLedger, 5000)
	require.Equal(t, 10, source.listings)
}

func TestBoundedSplitsAreHeldToTheWindowButNotToTheInterval(t *testing.T) {
	s := newScene(t, "A", "B")
	source, spec := s.reading("j", "4")
	source.hasty, spec.SplitBatch = true, new(uint32(10))
	source.addMany(1000, 1)
	s.create(spec)
	most := 0
	s.until("the job finishes", 2*interval, func() bool {
		most = max(most, len(s.stored().Splits))
		return s.job("j").State == catalog.Finished
	})
	require.LessOrEqual(t, most, 40)
}

func TestLoneSplitsSpreadOverTheCluster(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	for _, name := range numbered("j", 30) {
		source, spec := s.reading(name, "adaptive")
		source.addMany(1, endless)
		s.ask(&metadv1.CreateJobRequest{Spec: spec})
	}
	s.settle()
	for w := range s.store.catalog.Workers() {
		require.Equal(t, 10, s.store.catalog.Load(w.ID).Splits, w.Name)
	}
}

func TestScalingMovesOnlyTheSplitsThatItMust(t *testing.T) {
	s := newScene(t, "A", "B")
	source, spec := s.reading("j", "4")
	source.addMany(8, endless)
	s.create(spec)
	s.settle()
	before := s.stored().Splits
	s.must(&metadv1.ScaleJobRequest{Job: "j", Parallelism: "8"})
	s.settle()

	moved, readers := 0, map[workerslot.ActorID]bool{}
	for i, split := range s.stored().Splits {
		if readers[split.Actor] = true; split.Actor != before[i].Actor {
			moved++
		}
	}
	require.Len(t, readers, 8)
	require.Equal(t, 4, moved)
	require.Equal(t, 4, s.reached["split resumed"])
}

func TestListingThatNeverReturnsHoldsNothingUp(t *testing.T) {
	s := newScene(t, "A", "B", "C")
	source, spec := s.reading("j", "6")
	source.mute = true
	j := s.create(spec)
	stale := func() bool { return slices.Equal(s.status(j.ID).Stale, []catalog.FragmentID{j.Fragments[0].ID}) }
	s.until("the source shows as stale", 11*time.Second, stale)
	require.Contains(t, s.status(j.ID).Error, "has not answered")

	s.must(plan("j/f0:[A:+1]"))
	s.process("C").exit()
	s.until("the job has recovered", 2*workerTimeout, func() bool { return s.job("j").Restarts == 1 && !s.status(j.ID).Recovering })
	s.until("it shows as stale again", 11*time.Second, stale)
	require.WithinDuration(t, dawn.Add(s.now), s.job("j").CommittedAt, interval)
}

func TestSplitListedTwiceHasOneReader(t *testing.T) {
	s := newScene(t, "A", "B")
	source, spec := s.reading("j", "4")
	source.follow = true
	twice := protocol.Split{ID: "twice"}
	source.add(twice, 9)
	source.add(twice, 9) // in one batch
	source.log = append(source.log, entry{})
	source.add(twice, 9) // while it is being read
	s.create(spec)
	s.settle()
	source.add(twice, 9) // once it has finished
	s.settle()
	require.Equal(t, 1, s.reached["finished split listed again"])
	require.Equal(t, 9, s.recordsRead())
}

func TestDropBetweenBatchesOrPhasesLeavesNoKey(t *testing.T) {
	for name, when := range map[string]func(*catalog.Source) bool{
		"batches": func(first *catalog.Source) bool { return len(first.Splits) > 0 },
		"phases":  (*catalog.Source).Exhausted,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "A", "B")
			first, spec := s.reading("j", "4")
			second, f := s.newSource("later")
			first.addMany(30, 2)
			second.addMany(30, 2)
			spec.Fragments, spec.SplitBatch = append(spec.Fragments, f), new(uint32(2))
			spec.Deploy, spec.MaxConcurrent = metadv1.Deploy_DEPLOY_PHASED, new(uint32(1))
			s.create(spec)
			s.until("the moment has come", time.Minute, func() bool { return when(s.stored()) })
			require.Empty(t, s.job("j").Fragments[2].Source.Splits, "it has waited for its turn")

			require.Empty(t, s.must(&metadv1.DropJobRequest{Job: "j"}).GetWarnings())
			s.settle()
			for _, key := range s.keys("") {
				kind, _, _ := strings.Cut(key, "/")
				require.Contains(t, []string{"format", "header", "worker", "event", "receipt"}, kind)
			}
		})
	}
}
