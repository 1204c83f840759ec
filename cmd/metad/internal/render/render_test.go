package render

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

var (
	names = Names{1: "w1", 2: "w2"}
	now   = time.Unix(1000, 0)
)

// printed returns what print writes to a terminal of the given width, or, for 0, to a pipe.
func printed(width int, color bool, write func(*Printer)) string {
	var out strings.Builder
	write(&Printer{out: &out, width: width, color: color})
	return out.String()
}

func requirePrints(t *testing.T, want string, write func(*Printer)) {
	t.Helper()
	require.Equal(t, strings.TrimPrefix(want, "\n"), printed(0, false, write))
}

func TestJob(t *testing.T) {
	job := &metadv1.Job{
		Id: 1, Name: "wordcount", State: metadv1.JobState_JOB_STATE_RUNNING, Parallelism: "custom", VnodeCount: 8, Revision: 5,
		CommittedEpoch: 41, CommittedAt: timestamppb.New(now.Add(-90 * time.Second)), Restarts: 1, LastError: "worker w3 was lost",
		Fragments: []*metadv1.Fragment{
			{Id: 2, Name: "read", Operator: "files", Parallelism: "custom", Actors: []*metadv1.Actor{
				{Id: 5, WorkerId: 2, Vnodes: []*metadv1.VnodeRange{{First: 0, Last: 2}, {First: 7, Last: 7}}, Splits: []string{"a.txt"}},
				{Id: 6, WorkerId: 9, Vnodes: []*metadv1.VnodeRange{{First: 3, Last: 6}}},
			}},
			{Id: 3, Name: "sum", Distribution: metadv1.Distribution_DISTRIBUTION_SINGLE, Actors: []*metadv1.Actor{
				{Id: 7, WorkerId: 1, Vnodes: []*metadv1.VnodeRange{{First: 0, Last: 7}}},
			}},
		},
		Edges:   []*metadv1.EdgeSpec{{From: "read", To: "sum", Type: metadv1.EdgeType_EDGE_TYPE_SIMPLE}},
		Holdups: []*metadv1.BarrierHoldup{{Epoch: 42, WorkerId: 1, ActorIds: []uint32{7}}, {Epoch: 42, WorkerId: 2}, {WorkerId: 9, Disconnected: true}},
		Sources: []*metadv1.SourceProgress{{Name: "read", Phase: metadv1.SourcePhase_SOURCE_PHASE_READING, SplitsFinished: 3, SplitsAssigned: 1, Stale: true}},
	}
	requirePrints(t, `
Job:          wordcount (id 1)
State:        running
Parallelism:  custom
Vnodes:       8
Checkpoint:   epoch 41, 1m30s ago
Restarts:     1
Revision:     5
Last error:   worker w3 was lost
Held up:      epoch 42 waits for worker w1: actor 7 of sum
Held up:      epoch 42 waits for worker w2, which is silent or waits for others
Held up:      worker 9 is disconnected, and is awaited until it returns or is lost

FRAGMENT  ID  OPERATOR  PARALLELISM  ACTORS  ON WORKERS
read      2   files     custom       2       w2:1, 9:1
sum       3   -         single       1       w1:1

EDGE         TYPE
read -> sum  simple

SOURCE  PHASE    SPLITS FINISHED  ASSIGNED  LISTING
read    reading  3                1         stale

ACTOR  FRAGMENT  WORKER  VNODES  SPLITS
5      read      w2      0-2, 7  a.txt
6      read      9       3-6
7      sum       w1      0-7
`, func(p *Printer) {
		p.Job(job, names, now)
		p.Actors(job, names)
	})
}

func TestChanges(t *testing.T) {
	requirePrints(t, `
j/read (fragment 2): 64 vnodes moved between workers
  w1  actors 2 -> 1  vnodes 128 -> 64
  w2  actors 2 -> 3  vnodes 128 -> 192
  and 20 workers with no change
  from w1 to w2: 64 vnodes and 1 split
  added actors: 9
  removed actors: 4

`, func(p *Printer) {
		p.Changes([]*metadv1.FragmentChange{{
			FragmentId: 2, Name: "j/read", MovedVnodes: 64, AddedActors: []uint32{9}, RemovedActors: []uint32{4}, OmittedWorkers: 20,
			Workers: []*metadv1.WorkerChange{
				{WorkerId: 1, ActorsBefore: 2, ActorsAfter: 1, VnodesBefore: 128, VnodesAfter: 64},
				{WorkerId: 2, ActorsBefore: 2, ActorsAfter: 3, VnodesBefore: 128, VnodesAfter: 192},
			},
			Moves: []*metadv1.Move{{FromWorkerId: 1, ToWorkerId: 2, Vnodes: 64, Splits: 1}},
		}}, names)
	})
}

func TestJSON(t *testing.T) {
	requirePrints(t, `{"revision":"7","fragments":[],"jobs":[{"id":1,"name":"a b"}],"notes":[],"warnings":[],"dry_run":false,`+
		`"balances":[],"transfers":[],"differences":[],"workers":[]}`+"\n", func(p *Printer) {
		p.JSON(&metadv1.Outcome{Revision: 7, Jobs: []*metadv1.JobName{{Id: 1, Name: "a b"}}})
	})
}

func TestSummaryJSONLeavesFragmentsOut(t *testing.T) {
	const trap = `,"fragments":[]`
	var job map[string]any
	require.NoError(t, json.Unmarshal([]byte(printed(0, false, func(p *Printer) { p.SummaryJSON(&metadv1.Job{LastError: trap}) })), &job))
	require.NotContains(t, job, "fragments")
	require.Equal(t, trap, job["last_error"])
}

func TestNoControlCharacterIsPrinted(t *testing.T) {
	const text = "a\x1b[2J\tb\r\n\x7f\u009b\u202eé"
	job := &metadv1.Job{Name: text, LastError: text, Fragments: []*metadv1.Fragment{{Operator: text}}}
	workers := []*metadv1.Worker{{Name: text, Address: text, Labels: map[string]string{text: text}, Waiting: text}}
	out := printed(0, false, func(p *Printer) {
		p.Job(job, nil, now)
		p.Jobs([]*metadv1.Job{job}, now)
		p.JobProgress(job)
		p.Workers(workers)
		p.DrainProgress(workers)
		p.Status(&metadv1.Status{Warnings: []string{text}})
		p.Event(&metadv1.Event{Message: text})
		p.Remarks(&metadv1.Outcome{Notes: []string{text}})
		p.JSON(job)
	})
	require.Contains(t, out, `a\x1b[2J\tb\r\n\x7f\u009b\u202eé`)
	require.False(t, strings.ContainsAny(out, "\x1b\t\r\x7f\u009b\u202e"), out)

	var decoded struct{ Name string }
	require.NoError(t, json.Unmarshal([]byte(printed(0, false, func(p *Printer) { p.JSON(job) })), &decoded))
	require.Equal(t, text, decoded.Name)
}

func TestMappingWatch(t *testing.T) {
	watch := func(p *Printer) {
		show := p.MappingWatch()
		show(&metadv1.MappingUpdate{
			VnodeCount: 4, FragmentId: 3, Revision: 1, Snapshot: true,
			Runs: []*metadv1.MappingRun{{Last: 3, ActorId: 1, WorkerId: 1}}, Workers: []*metadv1.WorkerAddress{{Id: 1, Name: "w1"}},
		})
		show(&metadv1.MappingUpdate{
			VnodeCount: 4, FragmentId: 3, Revision: 2,
			Runs: []*metadv1.MappingRun{{First: 3, Last: 3, ActorId: 2, WorkerId: 2}}, Workers: []*metadv1.WorkerAddress{{Id: 2, Name: "w2"}},
		})
	}
	requirePrints(t, `
Fragment 3 at revision 1: 4 vnodes

VNODES  ACTOR  WORKER  SLOT
0-3     1      w1      0

Fragment 3 at revision 2: 1 vnode changed

VNODES  ACTOR  WORKER  SLOT
3       2      w2      0
`, watch)

	require.NotContains(t, printed(20, false, watch), "\x1b")
	const w1, w2 = "\x1b[38;5;33;48;5;33m▌", "\x1b[38;5;208;48;5;208m▌"
	require.Contains(t, printed(20, true, watch),
		"\n"+strings.Repeat(w1, 15)+strings.Repeat(w2, 5)+"\x1b[0m\n\x1b[38;5;33m■\x1b[0m w1 3, \x1b[38;5;208m■\x1b[0m w2 1\n")
}

func TestProgressIsRedrawnOnATerminal(t *testing.T) {
	source := &metadv1.SourceProgress{SplitsFinished: 1, SplitsAssigned: 3}
	job := &metadv1.Job{Name: "j", State: metadv1.JobState_JOB_STATE_RUNNING, CommittedEpoch: 9, Sources: []*metadv1.SourceProgress{source}}
	require.Equal(t,
		clearLine+"1/4 splits so far  j is running, epoch 9"+clearLine+"[######------------------] 1/4 splits  j is ru..."+clearLine,
		printed(50, false, func(p *Printer) {
			p.JobProgress(job)
			p.JobProgress(job)
			source.ListingEnded = true
			p.JobProgress(job)
			p.EndProgress()
		}))
}
