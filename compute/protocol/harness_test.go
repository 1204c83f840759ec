package protocol_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute/protocol"
)

// Job 1 has one fragment, the source 10, of 4 vnodes. The machine is worker 1.
const (
	fragments = `fragments{id:10 name:"read" source:true}`
	allHere   = `layouts{fragment_id:10 actor_ids:[1] worker_ids:[1] run_lengths:[4] run_actors:[0]}`
	halfHere  = `layouts{fragment_id:10 actor_ids:[1,2] worker_ids:[1,2] run_lengths:[2,2] run_actors:[0,1]}`
	noneHere  = `layouts{fragment_id:10 actor_ids:[2] worker_ids:[2] run_lengths:[4] run_actors:[0]}`
)

// story drives a machine with messages in protobuf's text form.
type story struct {
	testing.TB
	m    *protocol.Machine
	open []protocol.Order // Given, and not yet done.
}

func newStory(t testing.TB) *story {
	s := &story{TB: t, m: protocol.New(protocol.Config{Name: "w1", Parallelism: 1, Nonce: 7})}
	s.attach(1)
	return s
}

// running returns a story in which job 1 has been created at epoch 5.
func running(t testing.TB) *story {
	s := newStory(t)
	s.create(1)
	return s
}

func (s *story) create(job int) {
	for _, item := range []string{
		`prepare{change_id:1 job_id:%d run:1 ` + fragments + allHere + `}`,
		`barrier{epoch:5 job_ids:%d change_id:1}`,
		`commit{epoch:5 job_ids:%d confirm:true}`,
	} {
		s.step(fmt.Sprintf(item, job))
		s.m.Done(s.m.AppendOrders(nil)[0], protocol.Result{})
		require.NotNil(s, s.m.Report())
	}
}

func (s *story) attach(term uint64) *metadv1.Hello {
	hello := s.m.Hello()
	require.NoError(s, s.m.Welcome(&metadv1.Welcome{ProtocolVersion: 1, ClusterId: "c", Term: term, WorkerId: 1, Incarnation: 3}))
	return hello
}

func (s *story) step(items ...string) {
	s.Helper()
	step := &metadv1.Step{}
	for _, text := range items {
		item := &metadv1.Item{}
		require.NoError(s, prototext.Unmarshal([]byte(text), item))
		step.Items = append(step.Items, item)
	}
	s.m.Step(step)
}

func kind(order protocol.Order) string {
	return strings.TrimPrefix(fmt.Sprintf("%T", order.Task), "protocol.")
}

// orders checks the kinds of the new orders, and returns them.
func (s *story) orders(want ...string) []protocol.Order {
	s.Helper()
	orders := s.m.AppendOrders(nil)
	var got []string
	for _, order := range orders {
		got = append(got, kind(order))
	}
	require.Equal(s, want, got)
	s.open = append(s.open, orders...)
	return orders
}

// finish has the engine complete the oldest open order of a kind.
func (s *story) finish(what string, result protocol.Result) {
	s.Helper()
	i := slices.IndexFunc(s.open, func(o protocol.Order) bool { return kind(o) == what })
	require.GreaterOrEqual(s, i, 0, "no %s is open", what)
	s.m.Done(s.open[i], result)
	s.open = slices.Delete(s.open, i, i+1)
}

// do checks that the one new order is of a kind, completes it, and returns its task.
func (s *story) do(what string) protocol.Task {
	s.Helper()
	task := s.orders(what)[0].Task
	s.finish(what, protocol.Result{})
	return task
}

func (s *story) equal(want string, got proto.Message) {
	s.Helper()
	expected := got.ProtoReflect().New().Interface()
	require.NoError(s, prototext.Unmarshal([]byte(want), expected))
	require.Equal(s, prototext.Format(expected), prototext.Format(got))
}

func (s *story) reports(want string) {
	s.Helper()
	report := s.m.Report()
	require.NotNil(s, report)
	s.equal(want, report)
}

func (s *story) quiet() {
	s.Helper()
	s.orders()
	require.Nil(s, s.m.Report())
}

func (s *story) hosts(want string) {
	s.Helper()
	s.equal(want, &metadv1.Hello{Jobs: s.attach(1).GetJobs()})
}
