package api

import (
	"context"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/metad/metad/api/client"
	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/compute"
	"github.com/metad/metad/meta"
	"github.com/metad/metad/test/internal/await"
)

// garbage fills messages with values that are absurd, or just plausible enough to get past the first check.
type garbage struct {
	*rand.Rand
	numbers []uint64
}

var garbageTexts = []string{
	"", "j", "j", "k", "f", "g", "j/f", "j/g", "A", "B", "1", "2", "0", "-1", "adaptive", "custom", "/", "j/", "4294967296",
	"j/f:[A:+1]", "1:[1:-1,2:1];", "j/f:[", "\x00", "é\n", strings.Repeat("x", 5000),
}

func newGarbage(seed uint64) *garbage {
	return &garbage{rand.New(rand.NewPCG(seed, 0)), []uint64{0, 1, 1, 2, 2, 3, 257, 32769, math.MaxInt32, math.MaxInt32 + 1, math.MaxUint64}}
}

func (g *garbage) fill(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		switch field := fields.Get(i); {
		case g.IntN(2) == 0:
		case field.IsMap():
			for entries := m.Mutable(field).Map(); g.IntN(3) > 0; {
				entries.Set(g.value(field.MapKey(), protoreflect.Value{}).MapKey(), g.value(field.MapValue(), entries.NewValue()))
			}
		case field.IsList():
			for list := m.Mutable(field).List(); g.IntN(3) > 0; {
				list.Append(g.value(field, list.NewElement()))
			}
		default:
			m.Set(field, g.value(field, m.NewField(field)))
		}
	}
}

func (g *garbage) value(field protoreflect.FieldDescriptor, empty protoreflect.Value) protoreflect.Value {
	n, text := g.numbers[g.IntN(len(g.numbers))], garbageTexts[g.IntN(len(garbageTexts))]
	switch field.Kind() {
	case protoreflect.MessageKind:
		g.fill(empty.Message())
		return empty
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text)
	case protoreflect.BytesKind:
		return protoreflect.ValueOfBytes([]byte(text + "\xff"))
	case protoreflect.BoolKind:
		return protoreflect.ValueOfBool(n%2 == 1)
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(n))
	case protoreflect.Uint32Kind:
		return protoreflect.ValueOfUint32(uint32(n))
	case protoreflect.Int32Kind, protoreflect.Sint32Kind:
		return protoreflect.ValueOfInt32(int32(n))
	case protoreflect.Int64Kind, protoreflect.Sint64Kind:
		return protoreflect.ValueOfInt64(int64(n))
	case protoreflect.FloatKind:
		return protoreflect.ValueOfFloat32(float32(int64(n)))
	case protoreflect.DoubleKind:
		return protoreflect.ValueOfFloat64(float64(int64(n)))
	default:
		return protoreflect.ValueOfUint64(n)
	}
}

// The log of every test is searched for panics. The restart shows that what was stored can be loaded.
func TestNoRequestUpsetsTheDaemon(t *testing.T) {
	c, g := start(t, meta.Config{}), newGarbage(1)
	conn, term := c.dial(), c.Status().GetTerm()
	var methods []protoreflect.MethodDescriptor
	for _, file := range []protoreflect.FileDescriptor{metadv1.File_metad_v1_cluster_proto, metadv1.File_metad_v1_job_proto, metadv1.File_metad_v1_scale_proto, metadv1.File_metad_v1_load_proto} {
		for i, all := 0, file.Services().Get(0).Methods(); i < all.Len(); i++ {
			methods = append(methods, all.Get(i))
		}
	}
	for round := range 60 {
		if round%10 == 0 { // some of the garbage is valid, and drops, drains and removes
			_, _ = c.dropping("j", true)()
			c.idlers("A", "B")
			c.Must(c.Cluster.UncordonWorkers(c.Ctx(), &metadv1.UncordonWorkersRequest{Workers: []string{"A", "B"}}))
			_, _ = c.creating(graph("j", "", "f -> g"))()
		}
		for _, method := range methods {
			request := dynamicpb.NewMessage(method.Input())
			g.fill(request)
			if follow := method.Input().Fields().ByName("follow"); follow != nil {
				request.Clear(follow) // it could wait for ever
			}
			if err := callOnce(t, conn, method, request); err != nil {
				require.NotContains(t, []codes.Code{codes.Internal, codes.Unknown, codes.DeadlineExceeded}, status.Code(err), "%s %v: %v", method.Name(), request, err)
				require.NotEmpty(t, client.Detail(err).GetHint(), "%s %v: %v", method.Name(), request, err)
			}
		}
	}
	require.Equal(t, term, c.Status().GetTerm())
	c.server.Restart()
	require.Equal(t, term+1, c.Status().GetTerm())
}

// callOnce returns the error that a call gives in place of its first message.
func callOnce(t *testing.T, conn *grpc.ClientConn, method protoreflect.MethodDescriptor, request proto.Message) error {
	ctx, cancel := context.WithTimeout(t.Context(), await.Limit)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+string(method.Parent().FullName())+"/"+string(method.Name()))
	require.NoError(t, err)
	require.NoError(t, stream.SendMsg(request))
	if err := stream.RecvMsg(dynamicpb.NewMessage(method.Output())); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func TestNoWorkerUpsetsTheDaemonOrAJobThatItDoesNotHost(t *testing.T) {
	c, g := start(t, meta.Config{}), newGarbage(2)
	conn, term := c.dial(), c.Status().GetTerm()
	bystander, victim := graph("bystander", "", "f -> g"), graph("victim", "4", "f -> g")
	bystander.Placement, victim.Fragments[0].Source = map[string]string{"sane": "yes"}, true
	c.worker(compute.Config{Name: "good", Labels: bystander.GetPlacement()}, lister{ids: []string{"1", "2"}})
	kill := c.worker(compute.Config{Name: "A"}, lister{ids: []string{"1", "2"}})
	c.Create(bystander)
	c.Create(victim)
	kill()

	first, err := attach(t, conn, validHello("A")).Recv() // a new process must ask twice for the name
	require.NoError(t, err)

	plausible := g.numbers
	for range 100 {
		epoch := c.Job("bystander").GetCommittedEpoch() // the ids of changes and listings are near it too
		g.numbers = slices.Concat(plausible, []uint64{epoch - 1, epoch, epoch + 1, epoch + 2, epoch + 3})
		ctx, hangUp := context.WithCancel(c.Ctx())
		wild, tame := &metadv1.Hello{}, validHello("A")
		g.fill(wild.ProtoReflect())
		tame.Jobs, tame.Incarnation = wild.GetJobs(), first.GetWelcome().GetIncarnation()
		_, _ = open(ctx, t, conn, asHello(wild)).Recv()

		stream := open(ctx, t, conn, asHello(tame))
		_, err := stream.Recv()
		require.NoError(t, err)
		for range 20 {
			report := &metadv1.Report{}
			g.fill(report.ProtoReflect())
			report.Leaving = false // it would take the victim away
			require.NoError(t, stream.Send(asReport(report)))
		}
		for err = stream.CloseSend(); err == nil; {
			_, err = stream.Recv()
		}
		hangUp()
	}

	c.worker(compute.Config{Name: "A"}, lister{})
	c.Must(c.dropping("victim", true)())
	c.AwaitCheckpoint("bystander")
	require.Equal(t, term, c.Status().GetTerm())
	c.server.Restart()
	c.AwaitCheckpoint("bystander")
	c.requireNoRestart("bystander")
}
