package sim

import (
	"testing"

	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

func murmur2Job(name string) *metadv1.JobSpec {
	spec := chain(name, "", 2)
	spec.Hash = metadv1.Hash_HASH_MURMUR2
	return spec
}

func (s scene) joinKnowingMurmur2(name string) {
	s.join(protocol.Config{Name: name, Parallelism: 2, Capabilities: []metadv1.Capability{metadv1.CapabilityMurmur2}})
}

func TestAMurmur2JobStaysOffWorkersThatDoNotKnowIt(t *testing.T) {
	s := newScene(t, "old1", "old2")
	require.ErrorContains(t, s.await(s.ask(&metadv1.CreateJobRequest{Spec: murmur2Job("j")})).err,
		"the hash murmur2 of job j is unknown to old1, old2")

	s.joinKnowingMurmur2("a")
	s.joinKnowingMurmur2("b")
	s.create(murmur2Job("j"))
	require.Equal(t, map[string]int{"a": 2, "b": 2}, s.actors("j"))
	require.ErrorContains(t, s.await(s.ask(plan("j/f0:[old1:+1]"))).err, "worker old1 does not know the hash murmur2 of job j")
	rehashed := murmur2Job("j")
	rehashed.Hash = metadv1.Hash_HASH_CRC32
	require.ErrorContains(t, s.await(s.ask(&metadv1.UpdateJobRequest{Spec: rehashed})).err, "has murmur2, and cannot change to crc32")

	s.process("b").exit()
	s.join(protocol.Config{Name: "b", Parallelism: 2}) // rolled back to an older version
	s.settle()
	require.Equal(t, map[string]int{"a": 2}, s.actors("j"))
}

func TestAnUpdateIsNotTriedOnAHostThatNoLongerKnowsMurmur2(t *testing.T) {
	s := newScene(t)
	s.joinKnowingMurmur2("a")
	s.joinKnowingMurmur2("b")
	s.create(murmur2Job("j"))
	s.must(&metadv1.SuspendJobRequest{Job: "j"})
	s.process("b").exit()
	s.add("b")
	next := murmur2Job("j")
	next.Fragments[1].Config = []byte("new")
	s.must(&metadv1.UpdateJobRequest{Spec: next, AllowStateLoss: true})
	s.must(&metadv1.ResumeJobRequest{Job: "j"})
	require.Equal(t, map[string]int{"a": 2}, s.actors("j"))
}

func TestAJobThatFeedsAMurmur2JobNeedsWorkersThatKnowIt(t *testing.T) {
	s := newScene(t, "old")
	s.joinKnowingMurmur2("a")
	s.create(chain("up", "2", 1))
	reader := func(kind metadv1.EdgeType) *metadv1.CreateJobRequest {
		spec := murmur2Job("down")
		spec.Edges = append(spec.Edges, &metadv1.EdgeSpec{From: "up/f0", To: "f0", Type: kind})
		return &metadv1.CreateJobRequest{Spec: spec}
	}
	require.ErrorContains(t, s.await(s.ask(reader(noShuffle))).err, "no_shuffle needs equal hashes")
	require.ErrorContains(t, s.await(s.ask(reader(hash))).err, "unknown to old, where its input up/f0 runs")

	s.must(plan("up/f0:[old:-1,a:+1]"))
	s.must(reader(hash))
	require.ErrorContains(t, s.await(s.ask(plan("up/f0:[old:+1]"))).err, "does not know the hash murmur2 of job down")
}
