package nodetest_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/cmd/metad/node/nodetest"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine"
	"github.com/metad/metad/workerslot"
)

const patience, poll = 2 * time.Minute, 5 * time.Millisecond

// ledger is a sink's outside system. It takes each transaction once, as a database with a unique key would.
type ledger struct {
	mu           sync.Mutex
	transactions map[string][]string
	// refusals is how many commits that have receipts are yet to fail.
	refusals int
}

func (l *ledger) operator() engine.Operator {
	l.transactions = map[string][]string{}
	return engine.TwoPhase(func(context.Context, *compute.Host, compute.FragmentID) (engine.Sink, error) { return l, nil })
}

func (*ledger) Begin(_ context.Context, actor workerslot.ActorID, _ compute.Epoch) (engine.Transaction, error) {
	return &entries{actor: actor}, nil
}

func (l *ledger) Commit(_ context.Context, _ compute.Commit, receipts [][]byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(receipts) > 0 && l.refusals > 0 {
		l.refusals--
		return errors.New("the ledger is down")
	}
	for _, receipt := range receipts {
		lines := strings.Split(string(receipt), "\n")
		l.transactions[lines[0]] = lines[1:]
	}
	return nil
}

func (*ledger) Close() {}

func (l *ledger) lines() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(l.transactions))...)
}

func (l *ledger) awaitMore(t *testing.T) {
	had := len(l.lines())
	require.Eventually(t, func() bool { return len(l.lines()) > had }, patience, poll)
}

type entries struct {
	actor workerslot.ActorID
	text  []byte
}

func (e *entries) Write(_ context.Context, record engine.Record) error {
	e.text = fmt.Appendf(e.text, "\n%s=%s", record.Key, record.Value)
	return nil
}

func (e *entries) Prepare(_ context.Context, epoch compute.Epoch) ([]byte, error) {
	return fmt.Appendf(nil, "%d/%d%s", epoch, e.actor, e.text), nil
}

func (*entries) Abort() {}

// pair is the state of a join: what has come from each side.
type pair struct{ Left, Right string }

// join emits a number's two sides under its last digit, and forgets them.
func join(_ context.Context, in engine.Record, p *pair, emit engine.Emit) error {
	switch in.From {
	case "left":
		p.Left = string(in.Value)
	case "right":
		p.Right = string(in.Value)
	default:
		return errors.Newf("a record came from %q", in.From)
	}
	if p.Left != "" && p.Right != "" {
		emit(in.Key[len(in.Key)-1:], []byte(p.Left+"+"+p.Right))
		*p = pair{}
	}
	return nil
}

func number(_ context.Context, in engine.Record, n *int, emit engine.Emit) error {
	*n++
	emit(in.Key, fmt.Appendf(nil, "%d %s", *n, in.Value))
	return nil
}

var prefix = engine.Configured(func(config struct{ With string }) (engine.Operator, error) {
	return engine.Stateless(func(_ context.Context, in engine.Record, emit engine.Emit) error {
		emit(in.Key, append([]byte(config.With), in.Value...))
		return nil
	}), nil
})

func TestAJoinIsExactThroughReschedulesACrashAndAFailedCommit(t *testing.T) {
	t.Parallel()
	out := &ledger{}
	c := nodetest.Start(t, 3, engine.Config{Operators: map[string]engine.Operator{
		"prefix": prefix, "join": engine.Keyed(join), "number": engine.Keyed(number), "ledger": out.operator(),
	}})
	// The right side comes late, so the left one waits in state.
	c.Create(`name: j
fragments:
  - {name: numbers, operator: sequence, source: true, config: {rate: 300}}
  - {name: slower, operator: sequence, source: true, config: {rate: 200}}
  - {name: left, operator: prefix, config: {with: L}}
  - {name: right, operator: prefix, config: {with: R}}
  - {name: join, operator: join}
  - {name: number, operator: number}
  - {name: out, operator: ledger}
edges: [{from: numbers, to: left}, {from: slower, to: right}, {from: left, to: join}, {from: right, to: join},
  {from: join, to: number}, {from: number, to: out}]`)
	for _, plan := range []string{"j/join:[w1:-2,w2:+1];j/out:[w1:-2]", "j/number:[w3:-2];j/out:[w1:+1,w2:-2,w3:-2]", "j/out:[w2:+2]"} {
		out.awaitMore(t)
		c.Reschedule(plan)
	}
	require.Zero(t, c.Await("j", metadv1.JobState_JOB_STATE_RUNNING).GetRestarts())
	c.Crash("w2")
	require.EqualValues(t, 1, c.Await("j", metadv1.JobState_JOB_STATE_RUNNING).GetRestarts())
	out.mu.Lock()
	out.refusals = 1
	out.mu.Unlock()
	require.Eventually(t, func() bool {
		job := c.Await("j", metadv1.JobState_JOB_STATE_RUNNING)
		return job.GetRestarts() > 1 && strings.Contains(job.GetLastError(), "fragment out: publish epoch")
	}, patience, poll)
	out.awaitMore(t)
	_, err := c.Client.Jobs.SuspendJob(t.Context(), &metadv1.SuspendJobRequest{Job: "j"})
	require.NoError(t, err)

	// One split feeds each side, so the pairs that are complete are the first so many numbers.
	var joined []int
	ordinals := map[int][]int{}
	for _, line := range out.lines() {
		var digit, ordinal, left, right int
		_, err := fmt.Sscanf(line, "%d=%d L%d+R%d", &digit, &ordinal, &left, &right)
		require.NoError(t, err, line)
		require.True(t, left == right && digit == left%10, line)
		joined, ordinals[digit] = append(joined, left), append(ordinals[digit], ordinal-1)
	}
	for _, numbers := range append(slices.Collect(maps.Values(ordinals)), joined) {
		for i, n := range slices.Sorted(slices.Values(numbers)) {
			require.Equal(t, i, n)
		}
	}
}

func TestAnOperatorsErrorOrPanicNamesItsFragmentAndFailsOnlyItsJob(t *testing.T) {
	t.Parallel()
	out := &ledger{}
	c := nodetest.Start(t, 1, engine.Config{Operators: map[string]engine.Operator{
		"ledger": out.operator(),
		"errs":   engine.Stateless(func(context.Context, engine.Record, engine.Emit) error { return errors.New("no such customer") }),
		"panics": engine.Keyed(func(context.Context, engine.Record, *string, engine.Emit) error { panic("out of range") }),
	}})
	for _, name := range []string{"ledger", "errs", "panics"} {
		c.Create(fmt.Sprintf(`{name: %s, fragments: [{name: in, operator: sequence, source: true, config: {rate: 100}}, {name: mine, operator: %[1]s}],
edges: [{from: in, to: mine}]}`, name))
	}
	for name, want := range map[string]string{"errs": "fragment mine: no such customer", "panics": "fragment mine: panic: out of range"} {
		require.Eventually(t, func() bool {
			job, err := c.Client.GetJob(t.Context(), name)
			return err == nil && strings.Contains(job.GetLastError(), want)
		}, patience, poll, want)
	}
	out.awaitMore(t)
	require.Zero(t, c.Await("ledger", metadv1.JobState_JOB_STATE_RUNNING).GetRestarts())
}

func TestARecordFromAnotherJobNamesThatJob(t *testing.T) {
	t.Parallel()
	out := &ledger{}
	c := nodetest.Start(t, 2, engine.Config{Operators: map[string]engine.Operator{
		"ledger": out.operator(),
		"origin": engine.Stateless(func(_ context.Context, in engine.Record, emit engine.Emit) error {
			emit(in.Key, []byte(in.From))
			return nil
		}),
	}})
	c.Create(`{name: up, fragments: [{name: in, operator: sequence, source: true, config: {rate: 500}}]}
---
{name: down, fragments: [{name: origin, operator: origin}, {name: out, operator: ledger}], edges: [{from: up/in, to: origin}, {from: origin, to: out}]}`)
	require.Eventually(t, func() bool { return len(out.lines()) > 50 }, patience, poll)
	for _, line := range out.lines() {
		require.Regexp(t, `^\d+=up/in$`, line)
	}
}

// A barrier waits behind the records in flight, so their number is what back-pressure costs a change.
func TestLittleIsInFlightBeforeASaturatedDelayAndTheReportsNameIt(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var read, passed, mostInFlight int
	counter := func(n *int) engine.Operator {
		return engine.Stateless(func(_ context.Context, in engine.Record, emit engine.Emit) error {
			mu.Lock()
			defer mu.Unlock()
			*n++
			mostInFlight = max(mostInFlight, read-passed)
			emit(in.Key, in.Value)
			return nil
		})
	}
	c := nodetest.Start(t, 2, engine.Config{Operators: map[string]engine.Operator{"read": counter(&read), "passed": counter(&passed)}})
	c.Create(`name: j
fragments:
  - {name: in, operator: sequence, source: true, config: {splits: 4}}
  - {name: read, operator: read}
  - {name: pass}
  - {name: slow, operator: delay, config: {each: 2ms}}
  - {name: passed, operator: passed}
edges: [{from: in, to: read, type: no_shuffle}, {from: read, to: pass}, {from: pass, to: slow}, {from: slow, to: passed, type: no_shuffle}]`)
	var slow *metadv1.FragmentLoad
	require.Eventually(t, func() bool {
		load, err := c.Client.GetJobLoad(t.Context(), &metadv1.GetJobLoadRequest{Job: "j"})
		if err != nil {
			return false
		}
		slow = load.GetFragments()[slices.IndexFunc(load.GetFragments(), func(f *metadv1.FragmentLoad) bool { return f.GetName() == "slow" })]
		mu.Lock()
		defer mu.Unlock()
		recordsPerBusySecond := slow.GetRecordsInPerSecond().GetValue() / (4 * slow.GetBusy().GetValue())
		return passed > 3000 && slow.GetBottleneck() && recordsPerBusySecond > 450 && recordsPerBusySecond < 550
	}, patience, poll)
	require.NotEmpty(t, slow.GetHotVnodes())
	mu.Lock()
	defer mu.Unlock()
	require.Less(t, mostInFlight, 2000, "which is what the four actors take in a second")
	t.Log("the most records in flight:", mostInFlight)
}
