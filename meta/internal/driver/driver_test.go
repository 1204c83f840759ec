package driver

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/meta/coordinator"
)

// idleTerm returns a term whose coordinator never steps, like one that is in a long step.
func idleTerm(t *testing.T) *Term { return newTerm(t.Context(), nil, nil, nil) }

func (t *Term) nextStep() ([]coordinator.Event, time.Time) {
	return t.inbox.gather(nil, <-t.inbox, t.isOpen)
}

func TestAStepSkipsTheHellosOfWorkersThatGaveUp(t *testing.T) {
	term, hello := idleTerm(t), &metadv1.Hello{}
	abandoned := term.Attach(hello)
	abandoned.Close()
	again := term.Attach(hello)

	events, _ := term.nextStep()
	require.Equal(t, []coordinator.Event{
		coordinator.Detached{Session: abandoned.id},
		coordinator.Attached{Session: again.id, Hello: hello},
	}, events)
}

func TestACrowdOfHellosIsSharedAmongStepsWhoseTimeWaitsForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		term, began := idleTerm(t), time.Now()
		for range 3 {
			term.Attach(&metadv1.Hello{Jobs: make([]*metadv1.HostedJob, hostedPerStep/2)})
		}
		time.Sleep(time.Minute)

		events, now := term.nextStep()
		require.Len(t, events, 2)
		require.Equal(t, began, now)
		events, now = term.nextStep()
		require.Len(t, events, 1)
		require.Equal(t, time.Now(), now)
	})
}

func TestAWorkerHearsFromALeaderThatIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const silence = 3 * time.Second
		term := idleTerm(t)
		stream := term.Attach(&metadv1.Hello{})
		time.AfterFunc(time.Minute, func() {
			term.deliver(coordinator.Send{Session: stream.id, Message: &metadv1.AttachResponse{
				Kind: &metadv1.AttachResponse_Welcome{Welcome: &metadv1.Welcome{SilenceMs: uint32(silence.Milliseconds())}},
			}})
		})
		first, err := stream.Next(t.Context())
		require.NoError(t, err)
		require.NotNil(t, first.GetWelcome(), "nothing may come before the Welcome")

		for range 3 {
			since := time.Now()
			message, err := stream.Next(t.Context())
			require.NoError(t, err)
			require.NotNil(t, message.GetStep())
			require.Less(t, time.Since(since), silence)
		}
	})
}

func TestASharedPrepareIsEncodedOnceAndArrivesTheSame(t *testing.T) {
	prepare := &metadv1.Prepare{JobId: 7, Layouts: []*metadv1.Layout{{ActorIds: []uint32{1, 2}}}}
	message := func() *metadv1.AttachResponse {
		return &metadv1.AttachResponse{Kind: &metadv1.AttachResponse_Step{Step: &metadv1.Step{Items: []*metadv1.Item{
			{Kind: &metadv1.Item_Prepare{Prepare: prepare}},
			{Kind: &metadv1.Item_Stop{Stop: &metadv1.Stop{JobId: 8}}},
		}}}}
	}
	sends := []coordinator.Send{{Message: message()}, {Message: message()}, {Message: message()}}
	encodeShared(append(sends, coordinator.Send{Close: true}))

	require.Same(t, sends[1].Message.GetStep().GetItems()[0], sends[2].Message.GetStep().GetItems()[0])
	for _, send := range sends {
		wire, err := proto.Marshal(send.Message)
		require.NoError(t, err)
		var arrived metadv1.AttachResponse
		require.NoError(t, proto.Unmarshal(wire, &arrived))
		require.True(t, proto.Equal(message(), &arrived))
	}
}
