package main

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/errors"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	metadv1 "github.com/metad/metad/api/metad/v1"
)

// window gives baselines the fixed flow control that metad has, which spares them gRPC's pings too.
const window = 4 << 20

func newBareServer(options ...grpc.ServerOption) *grpc.Server {
	return grpc.NewServer(append(options, grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window))...)
}

func dialBare(addr string) (*grpc.ClientConn, error) {
	return grpc.NewClient(addr, plainText, grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(window))
}

// Bare is a child that stands in the daemon's place in baselines. It uses gRPC and etcd, and has no logic.
type Bare struct {
	etcd  *clientv3.Client
	fence clientv3.Cmp
	// writes are those that each Exchange or Deploy makes.
	writes []Transaction

	joined   chan chan []byte
	outboxes []chan []byte
	answers  chan struct{}
	callees  []*grpc.ClientConn
}

// Start gives the address at which streams are taken.
func (b *Bare) Start(etcd []string, addr *string) (err error) {
	if b.etcd, err = dialEtcd(etcd); err != nil {
		return err
	}
	seat, err := b.etcd.Put(context.Background(), barePrefix+"_leader", "")
	if err != nil {
		return err
	}
	b.fence = clientv3.Compare(clientv3.ModRevision(barePrefix+"_leader"), "=", seat.Header.Revision)
	b.joined, b.answers = make(chan chan []byte), make(chan struct{}, 4096)
	listener, err := net.Listen("tcp", freePort)
	if err != nil {
		return err
	}
	go func() { _ = newBareServer(grpc.UnknownServiceHandler(b.serve)).Serve(listener) }()
	*addr = listener.Addr().String()
	return nil
}

func (b *Bare) serve(_ any, stream grpc.ServerStream) error {
	outbox := make(chan []byte, 1)
	b.joined <- outbox
	go func() {
		for stream.RecvMsg(new(wrapperspb.BytesValue)) == nil {
			b.answers <- struct{}{}
		}
	}()
	for {
		if err := stream.SendMsg(wrapperspb.Bytes(<-outbox)); err != nil {
			return err
		}
	}
}

// Accept waits for streams.
func (b *Bare) Accept(streams int, _ *None) error {
	for range streams {
		b.outboxes = append(b.outboxes, <-b.joined)
	}
	return nil
}

// SetWrites sets the transactions to repeat.
func (b *Bare) SetWrites(writes []Transaction, _ *None) error {
	b.writes = writes
	return nil
}

func (b *Bare) write() error {
	for _, edits := range b.writes {
		ops := make([]clientv3.Op, len(edits))
		for i, e := range edits {
			if ops[i] = clientv3.OpPut(barePrefix+e.Key, e.Value); e.Delete {
				ops[i] = clientv3.OpDelete(barePrefix + e.Key)
			}
		}
		if flat := ops; len(flat) > 64 { // etcd takes 128 at one level
			ops = nil
			for group := range slices.Chunk(flat, 64) {
				ops = append(ops, clientv3.OpTxn(nil, group, nil))
			}
		}
		if reply, err := b.etcd.Txn(context.Background()).If(b.fence).Then(ops...).Commit(); err != nil {
			return err
		} else if !reply.Succeeded {
			return errors.New("the fence failed")
		}
	}
	return nil
}

// A Leg is a message of Down bytes to every stream, and unless it is OneWay, an answer of Up bytes from each.
type Leg struct {
	Down, Up int
	OneWay   bool
}

// Exchange makes the legs in turn, and writes before the last.
func (b *Bare) Exchange(legs []Leg, _ *None) error {
	for i, leg := range legs {
		if i == len(legs)-1 {
			if err := b.write(); err != nil {
				return err
			}
		}
		message := make([]byte, leg.Down)
		for _, outbox := range b.outboxes {
			outbox <- message
		}
		for n := len(b.outboxes); n > 0 && !leg.OneWay; n-- {
			<-b.answers
		}
	}
	return nil
}

// Dial connects to the workers that Deploy calls.
func (b *Bare) Dial(workers []string, _ *None) error {
	for _, addr := range workers {
		conn, err := dialBare(addr)
		if err != nil {
			return err
		}
		b.callees = append(b.callees, conn)
	}
	return nil
}

// Deploy sends each actor in a call of its own, one at a time to each worker, and then writes.
func (b *Bare) Deploy(actors int, _ *None) error {
	var calls errgroup.Group
	for w, conn := range b.callees {
		calls.Go(func() (err error) {
			for id := w; id < actors && err == nil; id += len(b.callees) {
				actor := &metadv1.Actor{Id: uint32(id), WorkerId: uint32(w), Vnodes: []*metadv1.VnodeRange{{First: 1, Last: 1}}}
				err = conn.Invoke(context.Background(), buildMethod, actor, new(emptypb.Empty))
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return b.write()
}

// Load reads the daemon's records in one call, unmarshals each, and gives the time that took.
func (b *Bare) Load(_ None, took *time.Duration) error {
	began := time.Now()
	all, err := b.etcd.Get(context.Background(), daemonPrefix, clientv3.WithPrefix())
	if err != nil {
		return err
	}
	types := map[string]protoreflect.MessageType{}
	for _, kv := range all.Kvs {
		// A record under layout/ is a stored.v1.Layout, and so on. The few others are left out.
		kind, _, inFolder := strings.Cut(string(kv.Key[len(daemonPrefix):]), "/")
		if !inFolder || kind[0] == '_' {
			continue
		}
		if types[kind] == nil {
			name := protoreflect.FullName("stored.v1." + strings.ToUpper(kind[:1]) + kind[1:])
			if types[kind], err = protoregistry.GlobalTypes.FindMessageByName(name); err != nil {
				return errors.Wrapf(err, "the type of %s", kv.Key)
			}
		}
		if err := proto.Unmarshal(kv.Value, types[kind].New().Interface()); err != nil {
			return err
		}
	}
	*took = time.Since(began)
	return nil
}
